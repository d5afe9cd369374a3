import type { Buckets, Holding } from "../store/buckets.ts";
import type { Turn } from "./turn.ts";

/** With this mean, hardly a bucket reaches the 512 fields past which Redis gives up its compact encoding. */
const MOST_PER_BUCKET = 400;
const GROWN_PER_BUCKET = 200;
/** A range of six hex digits must lie in one bucket. */
const MAX_BITS = 24;

/** What Redis needs for a field beyond its text: its ids, their framing, and the allocator's rounding. */
const FIELD_OVERHEAD_BYTES = 12;

/** What is about to be written. */
export interface Size {
  fields: number;
  /** Of the fields' text. */
  bytes: number;
}

export function sizeOf(entries: (readonly [field: string, unknown])[]): Size {
  return { fields: entries.length, bytes: entries.reduce((sum, [field]) => sum + Buffer.byteLength(field), 0) };
}

export function bytesInRedis({ fields, bytes }: Size): number {
  return bytes + FIELD_OVERHEAD_BYTES * fields;
}

/**
 * Returns the buckets to write to, which are more than before if the table would be too full. `later` is a guess at
 * the fields of writes to come. It throws if Redis has no room.
 */
export async function makeRoom(turn: Turn, buckets: Buckets, size: Size, later = 0): Promise<Buckets> {
  const fields = (await buckets.estimateFields()) + size.fields + later;
  const bits = Math.min(MAX_BITS, Math.ceil(Math.log2(fields / GROWN_PER_BUCKET)));
  const crowded = fields > MOST_PER_BUCKET * 2 ** buckets.bits && bits > buckets.bits;
  const roomy = crowded ? await grow(turn, buckets, bits) : buckets;
  await turn.memory.reserve(roomy, bytesInRedis(size));
  return roomy;
}

/**
 * Copies a table into more buckets while searches go on in the old ones. A search that overlaps the switch sees the
 * catalogue's revision change, and reads again.
 */
async function grow(turn: Turn, old: Buckets, bits: number): Promise<Buckets> {
  const grown = await turn.allocateBuckets(old.table, bits);
  // A sweep that is under way knows only the old buckets, so the ids that it removes must not be copied.
  const dead = await turn.catalogs.deadIds(old.table === "pastes" ? "paste" : "load");
  await old.scan(async (holdings) => {
    const live = holdings
      .map(([field, ids]): Holding => [field, ids.filter((id) => !dead.has(id))])
      .filter(([, ids]) => ids.length > 0);
    await turn.memory.reserve(grown, bytesInRedis(sizeOf(live)));
    await grown.put(live);
  }, turn.leaseLost);
  await turn.switchBuckets(old, grown);
  await turn.sweeper.dropLayouts();
  return grown;
}
