import { sharedRead } from "@hexad/redis";
import { LRUCache } from "lru-cache";
import { answerTooLarge, keptChanging } from "../errors.ts";
import { byBytes } from "../keys.ts";
import { type Cursor, type EntryReader, type Range, spansScopes, STEP_ROWS } from "./entry-reader.ts";
import { memberOf } from "./layout.ts";
import { RowList, summarise } from "./row-list.ts";
import { emptyIndex, type Head, isLive, type LiveRow, type PackedRows, type Row, ROW_OVERHEAD_BYTES } from "./rows.ts";

const CACHE_BYTES = 32 << 20;

/** Node cuts small buffers from a shared slab, so the smallest snapshot keeps a whole one alive. */
const SLAB_BYTES = Buffer.poolSize;

/** A read gives up on writers that stay ahead of it for this many change records. */
const MAX_RECORDS_BEHIND = 200_000;

/** All of a range at one moment. While the range does not change, `rows` stays the same object. */
export interface Snapshot {
  head: Head;
  rows: RowList;
  /** The highest index among the rows, and among the range's tombstones. */
  modifiedAt: number;
  deletedAt: number;
  /** Of keys and values. */
  bytes: number;
  /** The same when it was first read. Any row from then may still keep those replies alive. */
  firstBytes: number;
}

export interface SnapshotLimits {
  maxListKeys: number;
  maxListBytes: number;
}

/** That of the range's last change. */
export function indexOf({ head, modifiedAt, deletedAt }: Snapshot): number {
  return Math.max(modifiedAt, deletedAt > head.reaped ? deletedAt : 0) || emptyIndex(head);
}

/**
 * Reads ranges of any size without holding Redis: in steps, and then the keys that changed meanwhile, until a step
 * reaches the end of the change stream. A remembered snapshot is brought up to date in the same way, so every answer
 * has been checked against Redis after it was asked for.
 */
export class Snapshots {
  private readonly remembered = new LRUCache<string, Snapshot>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ rows, bytes, firstBytes }, id) =>
      SLAB_BYTES + id.length + Math.max(bytes, firstBytes) + (rows.length + 2) * ROW_OVERHEAD_BYTES,
  });
  private readonly reads = new Map<string, { read: () => Promise<Snapshot>; callers: number }>();

  constructor(
    private readonly reader: EntryReader,
    private readonly limits: SnapshotLimits,
  ) {}

  async take(range: Range): Promise<Snapshot> {
    const id = `${Number(range.withValues)}${memberOf(range.scope, range.prefix)}`;
    const shared = this.reads.get(id) ?? { read: sharedRead(() => this.refresh(id, range)), callers: 0 };
    this.reads.set(id, shared);
    shared.callers++;
    try {
      return await shared.read();
    } finally {
      if (--shared.callers === 0) this.reads.delete(id);
    }
  }

  private async refresh(id: string, range: Range): Promise<Snapshot> {
    const known = this.remembered.get(id);
    if (known && (await this.reader.probe.confirms(known.head))) return known;
    // Going through more records than it has rows would cost more than reading it again.
    const snapshot = (known && (await this.catchUp(range, known, known.rows.length + 16))) ?? (await this.load(range));
    this.remembered.set(id, snapshot);
    return snapshot;
  }

  private async load(range: Range): Promise<Snapshot> {
    const { head, starts } = spansScopes(range)
      ? await this.reader.starts(range)
      : { head: undefined, starts: [memberOf(range.scope, range.prefix)] };
    const heads = head ? [head] : [];
    const packed: PackedRows[] = [];
    let count = 0;
    const found = { modifiedAt: 0, deletedAt: 0, bytes: 0, firstBytes: 0 };

    const readEntries = async (start: string) => {
      let after: Cursor | undefined;
      do {
        const step = await this.reader.packedEntries(range, start, after);
        const summary = summarise(step.packed, start.length - range.prefix.length);
        heads.push(step.head);
        packed.push(step.packed);
        count += summary.count;
        found.firstBytes = found.bytes += summary.bytes;
        found.modifiedAt = Math.max(found.modifiedAt, summary.highestIndex);
        this.checkSize(count + step.remaining, found.bytes);
        after = step.remaining > 0 ? { member: summary.last } : undefined;
      } while (after);
    };
    const readTombstones = async (start: string) => {
      let after: Cursor | undefined;
      do {
        const step = await this.reader.tombstones(start, after);
        heads.push(step.head);
        found.deletedAt = Math.max(found.deletedAt, step.highest);
        after = step.next;
      } while (after);
    };
    for (const start of starts) await Promise.all([readEntries(start), readTombstones(start)]);

    const rows = RowList.ofPacked(packed, count, spansScopes(range));
    const earliest = heads.reduce((a, b) => (b.position < a.position ? b : a));
    if (heads.every(({ position }) => position === earliest.position))
      return { ...found, rows, head: heads.at(-1) ?? earliest };
    const snapshot = await this.catchUp(range, { ...found, rows, head: earliest }, MAX_RECORDS_BEHIND);
    if (snapshot === undefined) throw keptChanging();
    return snapshot;
  }

  /** Undefined if the history does not reach back to the snapshot, or is longer than `maxRecords`. */
  private async catchUp(range: Range, old: Snapshot, maxRecords: number): Promise<Snapshot | undefined> {
    const changed = new Map<string, Row>();
    let reached = old.head.position;
    for (let left = maxRecords; left > 0; left -= STEP_ROWS) {
      const step = await this.reader.changes(range, reached, Math.min(left, STEP_ROWS));
      if (step === undefined) return undefined;
      for (const row of step.rows) changed.set(row.member, row);
      reached = step.reached;
      if (reached !== step.head.position) continue;
      const snapshot = { ...(changed.size === 0 ? old : withChanges(old, changed)), head: step.head };
      this.checkSize(snapshot.rows.length, snapshot.bytes);
      return snapshot;
    }
    return undefined;
  }

  private checkSize(keys: number, bytes: number): void {
    const { maxListKeys, maxListBytes } = this.limits;
    if (keys > maxListKeys || bytes > maxListBytes) throw answerTooLarge(maxListKeys, maxListBytes);
  }
}

function withChanges(old: Snapshot, changed: Map<string, Row>): Omit<Snapshot, "head"> {
  const oldRows = old.rows.all;
  const rows: LiveRow[] = [];
  let next = 0;
  const keepUpTo = (end: number) => {
    for (; next < end; next++) {
      const row = oldRows[next] as LiveRow;
      if (!changed.has(row.member)) rows.push(row);
    }
  };
  const changes = [...changed.values()];
  for (const row of changes.filter(isLive).sort((a, b) => byBytes(a.member, b.member))) {
    keepUpTo(placeOf(row.member, oldRows));
    // A copy, or a small value would keep alive the whole reply that it came in.
    rows.push({ ...row, entry: { ...row.entry, value: new Uint8Array(row.entry.value) } });
  }
  keepUpTo(oldRows.length);
  const deletedAt = highestIndex(
    changes.filter((row) => !isLive(row)),
    old.deletedAt,
  );
  return {
    rows: RowList.of(rows),
    modifiedAt: highestIndex(rows, 0),
    deletedAt,
    bytes: bytesOf(rows),
    firstBytes: old.firstBytes,
  };
}

/** How many of the rows come before a member. */
function placeOf(member: string, rows: Row[]): number {
  let [low, high] = [0, rows.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (byBytes((rows[middle] as Row).member, member) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

function highestIndex(rows: Row[], atLeast: number): number {
  return rows.reduce((highest, { index }) => Math.max(highest, index), atLeast);
}

function bytesOf(rows: LiveRow[]): number {
  return rows.reduce((bytes, { entry }) => bytes + entry.key.length + entry.value.length, 0);
}
