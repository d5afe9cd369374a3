import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { CHART, helmProgram } from "@hexad/e2e-chart/helm.ts";
import { LocalKubernetes } from "@hexad/e2e-tpu/kubernetes/cluster.ts";
import { freePort, provideProgram } from "@hexad/programs";
import { Child, needProgram } from "@hexad/testing";
import { clusterAddOns } from "./add-ons.ts";
import { HOST, startGuest } from "./guest.ts";

export const MINUTE = 60_000;

const kubectlProgram = () =>
  provideProgram({
    names: ["kubectl"],
    version: { args: ["version", "--client"], accept: /v1\.3[3-5]/ },
    conda: "kubernetes-client=1.34",
    advice: "Install kubectl, or micromamba to fetch it.",
  });

const kubeletConfig = (port) => ({
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  port,
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: "AlwaysAllow" },
  cgroupDriver: "cgroupfs",
  clusterDNS: ["10.0.2.15"],
  clusterDomain: "cluster.local",
  runtimeRequestTimeout: "15m",
  syncFrequency: "20s",
  serializeImagePulls: true,
});

/** A cluster of one node: the control plane on loopback, and the kubelet in a guest, with Traefik and a client pod. */
export class Cluster {
  /** Where Traefik serves HTTPS. */
  url;

  /** `toHost` maps ports of HOST, as pods see it, to loopback ports. */
  static async start(toHost = {}) {
    const cluster = new Cluster();
    try {
      await cluster.boot(toHost);
      return cluster;
    } catch (error) {
      await cluster[Symbol.asyncDispose]();
      throw error;
    }
  }

  async boot(toHost) {
    this.programs = { kubectl: await needProgram(kubectlProgram()), helm: await needProgram(helmProgram()) };
    const control = (this.control = await LocalKubernetes.start(["*"], { advertised: HOST }));
    const apiPort = new URL(control.url).port;
    const kubeconfig = JSON.parse(readFileSync(control.kubeconfig, "utf8"));
    kubeconfig.clusters[0].cluster = {
      server: `https://${HOST}:${apiPort}`,
      "certificate-authority-data": btoa(control.ca),
    };
    const [kubeletPort, httpsPort] = [await freePort(), await freePort()];
    this.url = `https://127.0.0.1:${httpsPort}`;
    this.guest = await startGuest("kubernetes", {
      files: { kubeconfig: JSON.stringify(kubeconfig), "kubelet.json": JSON.stringify(kubeletConfig(kubeletPort)) },
      toGuest: { [kubeletPort]: kubeletPort, [httpsPort]: 443 },
      toHost: { ...toHost, [apiPort]: apiPort },
    });
    for (const objects of await clusterAddOns(control.files)) await this.apply(...objects);
    await this.untilReady("edge", 2);
  }

  spawn(namespace, ...args) {
    const { kubeconfig, files } = this.control;
    const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${files.join("kubectl")}`];
    return new Child(this.programs.kubectl.path, [...flags, ...(namespace ? ["-n", namespace] : []), ...args]);
  }

  kubectl(namespace, ...args) {
    return this.spawn(namespace, ...args).output();
  }

  async get(namespace, ...args) {
    return JSON.parse(await this.kubectl(namespace, "get", "--output=json", ...args));
  }

  apply(...items) {
    const list = JSON.stringify({ apiVersion: "v1", kind: "List", items });
    return this.spawn("", "apply", "--server-side", "--filename=-").output(list);
  }

  /** A namespace that admits only pods of the restricted level, with Secrets by name. */
  async addNamespace(name, secrets = {}) {
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await this.apply(
      { apiVersion: "v1", kind: "Namespace", metadata: { name, labels } },
      ...Object.entries(secrets).map(([secret, stringData]) => ({
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: secret, namespace: name },
        stringData,
      })),
    );
    await this.kubectl(name, "wait", "--for=create", "serviceaccount/default");
  }

  /** Installs or upgrades the release "hexad". */
  helm(namespace, values, { chart = CHART, files = [] } = {}) {
    const given = [...files, "-"].map((file) => `--values=${file}`);
    const args = ["upgrade", "--install", "hexad", chart, ...given, `--namespace=${namespace}`];
    const { path, env } = this.programs.helm;
    return new Child(path, [...args, `--kubeconfig=${this.control.kubeconfig}`], { env }).output(
      JSON.stringify(values),
    );
  }

  /** Waits until the namespace has so many pods that are no Job's, and all are ready and of the latest template. */
  async untilReady(namespace, count) {
    const isSettled = ({ kind, metadata, spec, status }) =>
      kind === "Pod"
        ? !metadata.deletionTimestamp && status.conditions?.some((it) => it.type === "Ready" && it.status === "True")
        : status.observedGeneration === metadata.generation && (status.updatedReplicas ?? 0) === spec.replicas;
    try {
      await this.poll(async () => {
        const { items } = await this.get(namespace, "pods,deployments,statefulsets", "--selector=!job-name");
        return items.filter(({ kind }) => kind === "Pod").length === count && items.every(isSettled);
      });
    } catch (error) {
      throw new Error(`${namespace} did not become ready:\n${await this.kubectl(namespace, "get", "pods,events")}`, {
        cause: error,
      });
    }
  }

  /** Waits for a Job to end, and returns the logs of its tries. */
  async logOf(namespace, job) {
    const { succeeded } = await this.poll(async () => {
      const { status } = await this.get(namespace, `job/${job}`);
      return status.conditions?.some(({ type }) => type === "Complete" || type === "Failed") && status;
    });
    const log = await this.kubectl(namespace, "logs", "--all-containers", "--tail=-1", `--selector=job-name=${job}`);
    if (!succeeded) throw new Error(`${job} failed: ${log}`);
    return log;
  }

  /** Asks seldom, since the host's processors are the guest's too. */
  poll(ask) {
    return this.guest.qemu.until(async () => (await ask()) || sleep(3000), 20 * MINUTE);
  }

  async secret(namespace, name, key) {
    return atob((await this.get(namespace, `secret/${name}`)).data[key]);
  }

  async [Symbol.asyncDispose]() {
    await this.guest?.[Symbol.asyncDispose]();
    await this.control?.[Symbol.asyncDispose]();
  }
}
