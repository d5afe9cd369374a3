import { messageOf } from "@hexad/errors";
import { clusterUnavailable, noLog } from "../../errors.ts";
import { type Driver, MAX_LOG_BYTES } from "../driver.ts";
import { Cluster, ClusterRefusal } from "./cluster.ts";
import { PodControl } from "./control.ts";
import { CONTAINER, podName } from "./pods.ts";

/** Kubernetes cuts a log's end to meet a limit in bytes, so the start is chosen by lines. */
const MAX_LOG_LINES = 5000;

export interface KubernetesOptions {
  kubeconfig?: string;
  namespace: string;
  home?: string;
  stopSeconds: number;
}

export async function kubernetesDriver({
  kubeconfig,
  namespace,
  home,
  stopSeconds,
}: KubernetesOptions): Promise<Driver> {
  const cluster = await Cluster.connect(kubeconfig);
  return {
    name: "kubernetes",
    home: home ?? `namespace ${namespace}`,
    runsScripts: true,
    takeControl: (onChange) => PodControl.open({ cluster, namespace, stopSeconds }, onChange),

    async readLog(nodeId, worker, lines) {
      const name = podName(nodeId, worker);
      const tailLines = Math.min(lines || MAX_LOG_LINES, MAX_LOG_LINES);
      const request = { namespace, name, container: CONTAINER, tailLines, limitBytes: 16 * MAX_LOG_BYTES };
      try {
        const text = (await cluster.ask(cluster.api.readNamespacedPodLog(request))) ?? "";
        return Buffer.from(text).subarray(-MAX_LOG_BYTES).toString();
      } catch (error) {
        if (error instanceof ClusterRefusal && error.status === 404) throw noLog("it has no pod");
        if (error instanceof ClusterRefusal && error.status === 400) throw noLog(error.message);
        throw clusterUnavailable(messageOf(error));
      }
    },
  };
}
