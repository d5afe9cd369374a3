import { count } from "@hexad/cli";
import { hasErrorCode } from "@hexad/errors";
import { withLease } from "@hexad/lock";
import type { Redis } from "@hexad/redis";
import type { HashBatch } from "./hash-batch.ts";
import { type HashKind, PREFIX_COUNT } from "./hash-kinds.ts";
import type { Manifest, PackEntry } from "./store/manifest.ts";
import { type PackTotals, PackWriter } from "./store/pack-writer.ts";
import { Staging } from "./store/staging.ts";

const IMPORT_LOCK = { name: "import", tag: "import" };

export interface ImportOptions {
  /** Accepts input that leaves prefixes without hashes. */
  partial?: boolean;
  /** Accepts less than half as many hashes as are being served. */
  force?: boolean;
  demo?: boolean;
  signal?: AbortSignal;
  onWait?: () => void;
}

export interface Imported extends PackTotals {
  kind: HashKind;
  duplicates: number;
}

/** Builds a generation from sorted hashes and publishes it. If anything fails, what was served before still is. */
export function importHashes(
  redis: Redis,
  directory: string,
  batches: AsyncIterable<HashBatch> | Iterable<HashBatch>,
  options: ImportOptions,
): Promise<{ generation: number; imported: Imported[] }> {
  return withLease(redis, { ...IMPORT_LOCK, onWait: options.onWait, signal: options.signal }, async (lease) => {
    await using staging = await Staging.begin(directory, lease);
    const checkStillWanted = () => [lease.signal, options.signal].forEach((signal) => signal?.throwIfAborted());
    const imported = await writePacks(staging, batches, checkStillWanted).catch(async (error: unknown) => {
      // A missing staging directory is only a symptom of a lost lease.
      if (hasErrorCode(error, "ENOENT")) await lease.confirm();
      throw error;
    });
    if (imported.length === 0) throw new Error("the input holds no hashes");

    const packs: Manifest["packs"] = {};
    for (const result of imported) {
      const { kind, hashes, prefixes, bytes } = result;
      refuseDoubtful(result, staging.current?.packs[kind.name], options);
      packs[kind.name] = {
        file: staging.packName(kind),
        hashes,
        prefixes,
        bytes,
        importedAt: Date.now(),
        demo: options.demo ?? false,
      };
    }
    checkStillWanted();
    const { generation } = await staging.publish(packs);
    return { generation, imported };
  });
}

/** Publishes a generation without the demo's hashes. */
export function dropDemoHashes(redis: Redis, directory: string): Promise<void> {
  return withLease(redis, IMPORT_LOCK, async (lease) => {
    await using staging = await Staging.begin(directory, lease);
    const packs = Object.entries(staging.current?.packs ?? {});
    const real = packs.filter(([, pack]) => !pack.demo);
    if (real.length < packs.length) await staging.publish({}, Object.fromEntries(real));
  });
}

async function writePacks(
  staging: Staging,
  batches: AsyncIterable<HashBatch> | Iterable<HashBatch>,
  checkStillWanted: () => void,
): Promise<Imported[]> {
  const writers = new Map<HashKind, PackWriter>();
  try {
    for await (const batch of batches) {
      checkStillWanted();
      const writer =
        writers.get(batch.kind) ?? (await PackWriter.create(staging.path(staging.packName(batch.kind)), batch.kind));
      writers.set(batch.kind, writer);
      await writer.add(batch);
    }
    const imported: Imported[] = [];
    for (const [kind, writer] of writers)
      imported.push({ kind, ...(await writer.finish()), duplicates: writer.duplicates });
    return imported;
  } finally {
    for (const writer of writers.values()) await writer.close();
  }
}

/** Downloads have stopped early and reported success, and every hash that is missing calls a password safe. */
function refuseDoubtful(
  { kind, hashes, prefixes }: Imported,
  last: PackEntry | undefined,
  options: ImportOptions,
): void {
  if (prefixes < PREFIX_COUNT && !options.partial) {
    throw new Error(
      `the input covers ${count(prefixes)} of ${count(PREFIX_COUNT)} ${kind.title} prefixes, so it may be cut off, ` +
        "and passwords in the other ranges would pass as safe. If that is intended, add --partial",
    );
  }
  if (last && !last.demo && hashes < last.hashes / 2 && !options.force) {
    throw new Error(
      `the input has ${count(hashes)} ${kind.title} hashes, less than half of the ${count(last.hashes)} that it ` +
        "would replace. If that is intended, add --force",
    );
  }
}
