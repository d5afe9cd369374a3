import type { Progress } from "@hexad/input";
import type { Redis } from "@hexad/redis";
import { type DoubtOptions, type LockOptions, refuseDoubtful, withStaging } from "./generations.ts";
import { type HashBatch, type HashBatches, keepAtLeast } from "./hash-batch.ts";
import { type HashKind, PREFIX_COUNT } from "./hash-kinds.ts";
import { bannedRole, type Manifest } from "./store/manifest.ts";
import { PackBuilder } from "./store/pack-builder.ts";
import type { PackTotals } from "./store/pack-writer.ts";

export interface ImportOptions extends LockOptions, DoubtOptions {
  /** The hashes are the operator's own list, and leave the corpus as it is. */
  banned?: boolean;
  minCount?: number;
  dryRun?: boolean;
  demo?: boolean;
  progress?: Progress;
}

export interface Imported extends PackTotals {
  kind: HashKind;
  /** The prefixes that the input had, before the minimum count emptied any. */
  covered: number;
  /** Lines below the minimum count. */
  trimmed: number;
}

/** Builds a generation from hashes in any order and, unless this is a dry run, publishes it. */
export function importHashes(
  redis: Redis,
  directory: string,
  batches: HashBatches,
  options: ImportOptions,
): Promise<{ generation?: number; imported: Imported[] }> {
  const { banned, minCount, demo = false, progress } = options;
  const roleOf = (kind: HashKind) => (banned ? bannedRole(kind) : kind.name);

  return withStaging(redis, directory, options, async (staging, signal) => {
    const builds = new Map<HashKind, { builder: PackBuilder; trimmer?: Trimmer }>();
    const imported: Imported[] = [];
    try {
      for await (const batch of batches) {
        signal.throwIfAborted();
        const { kind } = batch;
        const build = builds.get(kind) ?? {
          builder: await PackBuilder.create(staging.path(staging.packName(roleOf(kind))), kind, { signal, progress }),
          trimmer: minCount === undefined ? undefined : new Trimmer(minCount),
        };
        builds.set(kind, build);
        build.trimmer?.trim(batch);
        await build.builder.add(batch);
      }
      for (const [kind, { builder, trimmer }] of builds) {
        const totals = await builder.finish();
        imported.push({
          kind,
          ...totals,
          covered: trimmer?.covered ?? totals.prefixes,
          trimmed: trimmer?.trimmed ?? 0,
        });
      }
    } finally {
      for (const { builder } of builds.values()) await builder[Symbol.asyncDispose]();
    }
    signal.throwIfAborted();
    if (imported.length === 0) throw new Error(`the input holds no ${banned ? "passwords" : "hashes"}`);

    const packs: Manifest["packs"] = {};
    for (const result of imported) {
      const { kind, hashes, prefixes, bytes } = result;
      const role = roleOf(kind);
      refuseDoubtful(result, staging.current?.packs[role], { ...options, partial: banned || options.partial });
      packs[role] = { file: staging.packName(role), hashes, prefixes, bytes, importedAt: Date.now(), demo, minCount };
    }
    return { generation: options.dryRun ? undefined : (await staging.publish(packs)).generation, imported };
  });
}

/** Applies a minimum count. It notes prefixes first, since one that it empties is no sign of a cut-off download. */
class Trimmer {
  trimmed = 0;
  private readonly seen = new Uint8Array(PREFIX_COUNT);

  constructor(private readonly minCount: number) {}

  get covered(): number {
    return this.seen.reduce((sum, seen) => sum + seen);
  }

  trim(batch: HashBatch): void {
    const { kind, size, hashes } = batch;
    for (let i = 0; i < size; i++) this.seen[hashes.readUInt32BE(i * kind.bytes) >>> 12] = 1;
    keepAtLeast(batch, this.minCount);
    this.trimmed += size - batch.size;
  }
}
