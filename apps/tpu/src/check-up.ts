import { type CheckUp, finding, type Finding } from "@hexad/cli";
import type { SettingsOf } from "@hexad/server";
import { loadCatalog } from "./catalog/load.ts";
import { checkCluster } from "./drivers/kubernetes/check-up.ts";
import { Cluster } from "./drivers/kubernetes/cluster.ts";
import type { settings as schema } from "./settings.ts";

export async function checkWorkplace({ settings, isLocal }: CheckUp<SettingsOf<typeof schema>>): Promise<Finding[]> {
  if (!isLocal) return [finding("warning", "workers", "not checked; run this where tpu runs")];
  const catalog = await loadCatalog(settings.catalog, settings.driver);
  if (settings.driver === "kubernetes") {
    return checkCluster(await Cluster.connect(settings.kubeconfig), settings.namespace, catalog);
  }
  return settings.processScripts
    ? [finding("warning", "workers", "every key can run commands on this machine; unset HEXAD_TPU_PROCESS_SCRIPTS")]
    : [finding("ok", "workers", `processes, in the pools ${catalog.pools.map(({ name }) => name).join(", ")}`)];
}
