import { provideProgram } from "@hexad/programs";
import { Child, eventually, needProgram } from "@hexad/testing";
import { shared } from "@hexad/testing/vitest";
import { expect, test, vi } from "vitest";
import { LocalKubernetes } from "./kubernetes/cluster.ts";
import { node, requestFor } from "./api.ts";
import { ZONE } from "./deployment.ts";
import { driverSuite } from "./driver-suite.ts";
import { jobCatalog, jobSuite } from "./job-suite.ts";
import { kubernetesDeployment } from "./kubernetes-deployment.ts";
import { scenarios } from "./scenarios.ts";

// The first test may have to fetch Kubernetes.
vi.setConfig({ testTimeout: 400_000 });

const WORKERS = "/api/v1/namespaces/workers";
const GPU = "nvidia.com/gpu";

const catalog = jobCatalog();
catalog.runtimeVersions.torch = {
  allowedImages: ["registry.example/*"],
  pod: {
    cpu: 1,
    sharedMemory: "2Gi",
    serviceAccount: "trainer",
    secrets: ["hub-token"],
    volumes: [{ name: "data", configMap: { name: "settings" } }],
    volumeMounts: [{ name: "data", mountPath: "/data", readOnly: true }],
  },
};
catalog.acceleratorTypes.large = {
  resource: "example.com/large",
  chipsPerHost: 1,
  pod: { memory: "5Gi", tolerations: [{ key: "team", operator: "Exists" }] },
};
catalog.acceleratorTypes.rented = { resource: "example.com/rented", chipsPerHost: 1 };
catalog.pools.large = { location: ZONE, types: ["large"] };
catalog.pools.rented = { location: ZONE, types: ["rented"], chips: 2, autoscale: true };

const fixture = shared(async () => {
  const cluster = await LocalKubernetes.start();
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  try {
    await cluster.call("POST", "/api/v1/namespaces", { metadata: { name: "workers", labels } });
    return await kubernetesDeployment(cluster, "workers", cluster.kubeconfig, catalog);
  } catch (error) {
    await cluster[Symbol.asyncDispose]();
    throw error;
  }
});

const items = async (cluster, kind) => (await cluster.call("GET", `${WORKERS}/${kind}`)).items;

driverSuite(fixture);
jobSuite(fixture);

const scenario = scenarios(fixture);

test("a node's pods share a node pool and a headless Service, and get no token", async () => {
  const { api, cluster } = await fixture();
  const { id } = (await api.create("a", node("v4-16"))).response;
  const [pods, services] = [await items(cluster, "pods"), await items(cluster, "services")];
  expect(pods.map(({ metadata }) => metadata.name)).toEqual([`tpu-${id}-0`, `tpu-${id}-1`]);
  expect(new Set(pods.map(({ spec }) => spec.nodeSelector["cloud.google.com/gke-nodepool"])).size).toBe(1);
  expect(pods[1].spec).toMatchObject({
    automountServiceAccountToken: false,
    subdomain: `tpu-${id}`,
    containers: [{ resources: { limits: { "google.com/tpu": "4" } } }],
  });
  expect(services).toMatchObject([{ metadata: { name: `tpu-${id}` }, spec: { clusterIP: "None" } }]);
  await api.deleteNode("a");
  expect([await items(cluster, "pods"), await items(cluster, "services")]).toEqual([[], []]);
});

test("someone else's pod takes capacity, and its end frees it", async () => {
  const { api, cluster } = await fixture();
  const containers = [{ name: "c", image: "other", resources: { limits: { [GPU]: "3" } } }];
  const pods = "/api/v1/namespaces/default/pods";
  await cluster.call("POST", pods, { metadata: { name: "other" }, spec: { nodeName: "gpu", containers } });
  await api.create("unrelated");
  expect((await api.create("g", node("gpu-2"))).error.code).toBe(8);
  await api.queue("q", requestFor(node("gpu-2")));
  await cluster.call("DELETE", `${pods}/other`, { gracePeriodSeconds: 0 });
  await api.reaches("queuedResources/q", "ACTIVE");
  await api.clear();
});

test("an evicted pod is replaced, and a pod that no node owns is removed", async () => {
  const { api, cluster } = await fixture();
  await api.create("a");
  const [{ metadata, spec }] = await items(cluster, "pods");
  const stray = { name: "tpu-1-0", labels: { "hexad/launch": "1-0-1" } };
  await cluster.call("POST", `${WORKERS}/pods`, { metadata: stray, spec: { ...spec, nodeName: undefined } });
  await cluster.call("DELETE", `${WORKERS}/pods/${metadata.name}`);
  // For a moment the stray may be the only pod.
  const left = async () =>
    (await items(cluster, "pods")).map((pod) => [
      pod.metadata.name,
      pod.metadata.uid !== metadata.uid,
      pod.status.phase,
    ]);
  await expect.poll(left, { timeout: 30_000 }).toEqual([[metadata.name, true, "Running"]]);
  await api.clear();
});

scenario(
  "a pod has its runtime's and its type's templates, and waits for memory",
  async ({ api, cluster, kubelet }) => {
    await kubelet.addMachine("large", {}, { "example.com/large": "4" }, "team");
    const job = { acceleratorType: "large", runtimeVersion: "torch", image: "registry.example/mine:2" };
    const [first, second] = [await api.submit("one", "sleep 600", job), await api.submit("two", "true", job)];
    await api.reaches("nodes/one", "READY");
    await api.jobWhen(second, { state: "QUEUED", reason: expect.stringContaining("no machines") });

    const [{ spec }] = await items(cluster, "pods");
    expect(spec).toMatchObject({
      nodeName: "large",
      serviceAccountName: "trainer",
      volumes: [{ configMap: { name: "settings" } }, { emptyDir: { medium: "Memory", sizeLimit: "2Gi" } }],
      containers: [
        {
          image: "registry.example/mine:2",
          envFrom: [{ secretRef: { name: "hub-token" } }],
          resources: { requests: { cpu: "1", memory: "5Gi" } },
          volumeMounts: [{ mountPath: "/data", readOnly: true }, { mountPath: "/dev/shm" }],
        },
      ],
    });
    await api.call("POST", `${first}:cancel`);
    await api.jobWhen(second, { state: "SUCCEEDED" });
  },
);

scenario("an autoscaled pool makes pods that no machine fits yet", async ({ api, cluster, kubelet }) => {
  const job = await api.submit("scaled", "true", { acceleratorType: "rented" });
  await eventually(async () => (await items(cluster, "pods"))[0]?.status.conditions?.[0].reason === "Unschedulable");
  await kubelet.addMachine("rented", {}, { "example.com/rented": "1" });
  await api.jobWhen(job, { state: "SUCCEEDED", attempts: 1 });
});

scenario("kubectl drain needs no --force, and the job runs again without using a retry", async ({ api, cluster }) => {
  const kubectl = await needProgram(
    provideProgram({
      names: ["kubectl"],
      version: { args: ["version", "--client"], accept: /Client Version: v1\./ },
      conda: "kubernetes-client=1.34",
      advice: "Install kubectl, or micromamba to fetch it.",
    }),
  );
  const flags = [`--kubeconfig=${cluster.kubeconfig}`, `--cache-dir=${cluster.files.join("kubectl")}`];
  // It exits with 0 when it is told to stop, which must not count as success.
  const job = await api.submit("drained", "trap 'exit 0' TERM; sleep 600 & wait");
  await api.reaches("nodes/drained", "READY");
  const [{ spec: before }] = await items(cluster, "pods");
  await new Child(kubectl.path, [...flags, "drain", before.nodeName]).output();
  await api.jobWhen(job, { state: "RUNNING", attempts: 2 });
  await api.reaches("nodes/drained", "READY");
  expect((await items(cluster, "pods"))[0].spec.nodeName).not.toBe(before.nodeName);
  await cluster.call("PATCH", `/api/v1/nodes/${before.nodeName}`, { spec: { unschedulable: false } });
});

test("a pod that the cluster refuses fails the create with the cluster's reason", async () => {
  const { api, cluster } = await fixture();
  await cluster.call("POST", `${WORKERS}/resourcequotas`, {
    metadata: { name: "none" },
    spec: { hard: { pods: "0" } },
  });
  const quota = `${WORKERS}/resourcequotas/none`;
  await cluster.call("PATCH", `${quota}/status`, { status: { hard: { pods: "0" }, used: { pods: "0" } } });
  expect((await api.create("a")).error.message).toContain("quota");
  await cluster.call("DELETE", quota);
  expect(await api.chipsInUse()).toBe(0);
});

test("a partly scheduled set is withdrawn", async () => {
  const { api, cluster, deployment } = await fixture();
  await api.hexad.child.stop();
  api.hexad = await deployment.replica({ HEXAD_TPU_SCHEDULE_SECONDS: "3" });
  // It has the chips, but room for no pod, which only the scheduler sees.
  await cluster.call("PATCH", "/api/v1/nodes/tpu-2x2x4-3/status", { status: { allocatable: { pods: "0" } } });
  const operation = await api.call("POST", "nodes?nodeId=a", node("v4-32"));
  await eventually(() => deployment.running().length === 3);
  expect((await api.ended(operation)).error).toMatchObject({
    code: 8,
    message: expect.stringContaining("Too many pods"),
  });
  expect([deployment.running(), await items(cluster, "pods"), await api.chipsInUse()]).toEqual([[], [], 0]);
});
