import type { BackupStore, StoredKey } from "@hexad/cli";
import { messageOf } from "@hexad/errors";
import { readArchive } from "./archive.ts";
import type { Totals } from "./back-up.ts";
import type { Stores } from "./stores.ts";

const KEYS_AT_ONCE = 256;
const BYTES_AT_ONCE = 8 << 20;

/** Gives a backup's plain bytes from their start, each time that it is called. */
export type OpenBackup = () => AsyncIterable<Uint8Array>;

export interface Contents {
  createdAt: string;
  totals: Totals;
  /** Each service's smallest dump, to see whether a store can read them. */
  samples: Map<string, Buffer>;
}

/** Reads a whole backup, and throws unless it is as it was written. */
export async function verify(open: OpenBackup): Promise<Contents> {
  const contents: Contents = { createdAt: "", totals: {}, samples: new Map() };
  for await (const entry of readArchive(open())) {
    if ("header" in entry) {
      contents.createdAt = entry.header.createdAt;
      contents.totals = Object.fromEntries(entry.header.services.map((name) => [name, { keys: 0, bytes: 0 }]));
      continue;
    }
    const { service, key } = entry;
    const { keys = 0, bytes = 0 } = contents.totals[service] ?? {};
    contents.totals[service] = { keys: keys + 1, bytes: bytes + key.dump.length };
    if (key.dump.length < (contents.samples.get(service)?.length ?? Infinity)) contents.samples.set(service, key.dump);
  }
  return contents;
}

/** Nothing is changed until every service has passed every check. Until the end, none of them will start. */
export async function restore(
  stores: Stores,
  open: OpenBackup,
  { samples }: Contents,
  replace: boolean,
): Promise<void> {
  for (const [service, store] of stores) await store.checkRestore({ replace, sample: samples.get(service) });
  try {
    for (const store of stores.values()) await store.beginRestore();
    for (const store of stores.values()) await store.clear();
    await load(stores, open);
    for (const store of stores.values()) await store.finishRestore();
  } catch (error) {
    const state = "The restore is unfinished, and its services will not start until it is run again with --replace";
    throw new Error(`${messageOf(error)}. ${state}`, { cause: error });
  }
}

async function load(stores: Stores, open: OpenBackup): Promise<void> {
  let batch: { store?: BackupStore; keys: StoredKey[]; bytes: number } = { keys: [], bytes: 0 };
  for await (const entry of readArchive(open())) {
    if ("header" in entry) continue;
    const store = stores.get(entry.service);
    if (store === undefined) continue;
    if (store !== batch.store || batch.keys.length >= KEYS_AT_ONCE || batch.bytes >= BYTES_AT_ONCE) {
      await batch.store?.load(batch.keys);
      batch = { store, keys: [], bytes: 0 };
    }
    batch.keys.push(entry.key);
    batch.bytes += entry.key.dump.length;
  }
  await batch.store?.load(batch.keys);
}
