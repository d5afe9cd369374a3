import { eventually } from "@hexad/testing";
import { shared } from "@hexad/testing/vitest";
import { describe, expect, test, vi } from "vitest";
import { LocalKubernetes } from "@hexad/e2e-tpu/kubernetes/cluster.ts";
import { driverSuite } from "@hexad/e2e-tpu/driver-suite.ts";
import { kubernetesDeployment } from "@hexad/e2e-tpu/kubernetes-deployment.ts";
import { helm, SERVICES } from "./helm.ts";

// The first test may have to fetch Kubernetes.
vi.setConfig({ testTimeout: 400_000 });

const CORE = "/api/v1/namespaces/hexad";
const APPS = "/apis/apps/v1/namespaces/hexad";

const fixture = shared(async () => {
  // These controllers make the pods, which Pod Security then has to admit.
  const cluster = await LocalKubernetes.start(["deployment", "replicaset", "statefulset", "job"]);
  try {
    const labels = Object.fromEntries(
      ["enforce", "warn"].map((mode) => [`pod-security.kubernetes.io/${mode}`, "restricted"]),
    );
    await cluster.call("POST", "/api/v1/namespaces", { metadata: { name: "hexad", labels } });
    // No machine has this label, so Hexad's own pods stay off those of the driver's suite.
    const defaults = { nodeSelector: { nowhere: "true" } };
    const run = async (command, values = {}) => {
      const { code, stderr } = await helm(
        command,
        { ...values, defaults: { ...defaults, ...values.defaults } },
        cluster.kubeconfig,
      );
      expect([code, stderr.match(/.*(PodSecurity|Error|unknown field).*/g)]).toEqual([0, null]);
    };
    await run("install");
    const { status } = await cluster.call("POST", `${CORE}/serviceaccounts/hexad-tpu/token`, { spec: {} });
    const deployment = await kubernetesDeployment(cluster, "hexad-workers", cluster.kubeconfigFor(status.token));
    const items = async (path) => (await cluster.call("GET", path)).items;
    const names = async (path) => (await items(path)).map(({ metadata }) => metadata.name.replace("hexad-", ""));
    return { ...deployment, run, items, names, tpuToken: status.token };
  } catch (error) {
    await cluster[Symbol.asyncDispose]();
    throw error;
  }
});

const admitted = ({ items }, components) =>
  eventually(async () => {
    const present = (await items(`${CORE}/pods`)).map(({ metadata }) => metadata.labels["app.kubernetes.io/component"]);
    return components.every((component) => present.includes(component));
  });

test("it installs, and the restricted level admits every pod", async () => {
  const installed = await fixture();
  expect(await installed.names(`${APPS}/deployments`)).toEqual(SERVICES);
  await admitted(installed, [...SERVICES, "redis-kv", "redis-shared"]);
});

describe("with only the chart's ServiceAccount", () => {
  driverSuite(fixture);

  test("doctor finds the cluster fit, and says what another namespace lacks", async () => {
    const { api } = await fixture();
    expect((await api.hexad.run(["doctor", "tpu"])).stdout).toMatch(
      /warning +tpu +cluster +no machines could run v6e-1,/,
    );
    api.hexad.settings.HEXAD_TPU_NAMESPACE = "hexad";
    const { code, stdout } = await api.hexad.run(["doctor", "tpu"]);
    expect([code, stdout]).toEqual([1, expect.stringContaining("create pods in hexad,")]);
  });

  test.each([`${CORE}/secrets`, "/api/v1/namespaces/hexad-workers/secrets", `${APPS}/deployments`])(
    "%s is forbidden",
    async (path) => {
      const { cluster, tpuToken } = await fixture();
      expect((await cluster.ask("GET", path, undefined, tpuToken)).status).toBe(403);
    },
  );
});

test("an upgrade keeps the secrets, a rotated one too, and switches parts on and off", async () => {
  const installed = await fixture();
  const { cluster, run, items, names } = installed;
  const secrets = async () =>
    Object.fromEntries((await items(`${CORE}/secrets`)).map(({ metadata, data }) => [metadata.name, data]));
  await cluster.call("PATCH", `${CORE}/secrets/hexad-kv`, { data: { "admin-token": btoa("new,old") } });
  const before = await secrets();
  // As a rollback to the first release's chart leaves it.
  await cluster.call("PATCH", `${CORE}/secrets/hexad-breach`, { data: { "digest-key": null } });
  const moved = await helm("upgrade", { flows: { redisUrlSecret: "other" } }, cluster.kubeconfig);
  expect(moved.stderr).toContain("flows's data is in the chart's Redis");
  await run("upgrade", {
    defaults: { hosts: ["a.example", "b.example"], autoscaling: { enabled: true } },
    flows: { enabled: false },
    passwords: { mirror: { url: "https://ranges.example" }, import: { sourceClaim: "files" } },
    pagespeed: { allow: ["*.corp.example"], seccompProfile: "chromium.json", hosts: ["c.example"] },
    console: { enabled: true },
    toolbox: { enabled: true },
    ingress: { enabled: true },
    grpc: { tlsSecret: "inside", clientCertificates: true },
    monitoring: { grafanaDashboard: true },
  });

  const after = await secrets();
  for (const name of ["hexad-kv", "hexad-breach", "hexad-toolbox"]) expect(after[name]).toEqual(before[name]);
  expect(await names(`${APPS}/deployments`)).toEqual([
    "breach",
    "console",
    "kv",
    "pagespeed",
    "passwords",
    "toolbox",
    "tpu",
  ]);
  for (const { metadata, spec } of await items("/apis/batch/v1/namespaces/hexad/cronjobs")) {
    await cluster.call("POST", "/apis/batch/v1/namespaces/hexad/jobs", {
      metadata: { name: metadata.name },
      spec: spec.jobTemplate.spec,
    });
  }
  await admitted(installed, ["console", "toolbox", "passwords-import", "passwords-mirror"]);
});

test("uninstalling leaves the data", async () => {
  const { run, names } = await fixture();
  await run("uninstall");
  const kinds = [`${APPS}/deployments`, `${APPS}/statefulsets`, `${CORE}/services`, `${CORE}/secrets`];
  expect((await Promise.all(kinds.map(names))).flat()).toEqual(["keys"]);
  expect(await names("/apis/rbac.authorization.k8s.io/v1/clusterroles")).not.toContain("tpu-hexad");
  expect(await names(`${CORE}/persistentvolumeclaims`)).toEqual([
    "data-redis-kv-0",
    "data-redis-shared-0",
    "passwords",
  ]);
});
