import { setTimeout as sleep } from "node:timers/promises";
import { Jobs } from "@hexad/jobs";
import { resealSecrets } from "./acl/resealing.ts";
import type { Sealer } from "./acl/sealer.ts";
import { type CatalogJobDeps, startCatalogJobs } from "./catalog/catalog-jobs.ts";
import { catalogStoreName } from "./catalog/records.ts";
import type { Datacenters } from "./datacenters.ts";
import type { ChangeListener, KvStore } from "./kv-store.ts";

const SWEEP_MS = 250;
const PURGE_MS = 5000;
const TOKEN_EXPIRY_MS = 600_000;
const RESEAL_MS = 600_000;
const USAGE_MS = 30_000;
const HAND_OVER_MS = 1000;

interface JobDeps extends CatalogJobDeps {
  store: KvStore;
  datacenters: Datacenters;
  scopes: { purgeDeleted(): Promise<void> };
  tokens: { dropExpired(): Promise<void> };
  sealer: Sealer;
  measureQuotas: () => Promise<void>;
  historyMs: number;
  warn: (message: string) => void;
}

/** Starts the background work, and returns what stops it and closes the store. No replica needs to lead. */
export function startBackgroundJobs(deps: JobDeps): () => Promise<void> {
  const { store, datacenters, scopes, tokens, historyMs, warn } = deps;
  const jobs = new Jobs({ warn, isOutage: (error) => store.isOutage(error) });
  const listeners = new Map<string, ChangeListener>();
  const handOvers = datacenters.all.map((datacenter) => {
    const { listener, handOver } = startCatalogJobs(jobs, datacenter, deps);
    listeners.set(datacenter.name, datacenter.waiters).set(catalogStoreName(datacenter.name), listener);
    for (const own of [datacenter.store, datacenter.catalog.store])
      jobs.repeat("the sweep", SWEEP_MS, () => own.sweep(historyMs));
    return handOver;
  });
  jobs.start("following changes", (stopped, report) => store.follow(listeners, stopped, report));
  jobs.repeat("emptying deleted namespaces", PURGE_MS, () => scopes.purgeDeleted());
  jobs.repeat("dropping expired tokens", TOKEN_EXPIRY_MS, () => tokens.dropExpired());
  jobs.repeat("measuring quotas", USAGE_MS, deps.measureQuotas);
  jobs.repeat("sealing secrets anew", RESEAL_MS, () => resealSecrets(store.acls, deps.sealer)).wake();
  return async () => {
    const stopped = jobs.stop();
    // Without it, the others take over this replica's checks a few seconds later.
    const handedOver = Promise.allSettled(handOvers.map((handOver) => handOver()));
    await Promise.race([handedOver, sleep(HAND_OVER_MS, undefined, { ref: false })]);
    // A job may be waiting for an election.
    store.close?.();
    await stopped;
  };
}
