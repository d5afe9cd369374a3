import { LRUCache } from "lru-cache";
import { answerTooLarge, keptChanging } from "../../domain/errors.ts";
import {
  type Cursor,
  emptyIndex,
  MAX_RANGE_ROWS,
  type Range,
  type Revision,
  type Snapshot,
  spansScopes,
  type StoreLimits,
} from "../../domain/kv-store.ts";
import { NeedsRoom, requireRoom, type Room } from "../../domain/room.ts";
import { bytesOf, isLive, RowList } from "../../domain/row-list.ts";
import type { EntryReader } from "./entry-reader.ts";
import { storageKeyOf } from "../storage-keys.ts";
import { ROW_OVERHEAD_BYTES, type StoredRow, summarise, valueBytesOf } from "./rows.ts";
import { sharedById } from "./shared-reads.ts";
import { SnapshotPart, withChanges } from "./snapshot-parts.ts";

const CACHE_BYTES = 32 << 20;
const LARGE_SNAPSHOTS_FOLLOWED = 256;

/** Node cuts small buffers from a shared slab, so the smallest snapshot keeps a whole one alive. */
const SLAB_BYTES = Buffer.poolSize;

/** A read gives up on writers that stay ahead of it for this many change records. */
const MAX_RECORDS_BEHIND = 200_000;

/** All of a range at one moment. While the range does not change, `rows` stays the same object. */
interface CachedSnapshot {
  revision: Revision;
  rows: RowList<SnapshotPart>;
  /** The highest index among the rows, and among the range's tombstones. */
  modifiedAt: number;
  deletedAt: number;
}

interface Caller {
  id: string;
  range: Range;
  room: Room;
}

/** That of the range's last change. */
function indexOf({ revision, modifiedAt, deletedAt }: CachedSnapshot): number {
  return Math.max(modifiedAt, deletedAt > revision.reaped ? deletedAt : 0) || emptyIndex(revision);
}

/**
 * Reads ranges of any size without holding Redis: in steps, and then the keys that changed meanwhile, until a step
 * reaches the end of the change stream. A remembered snapshot is brought up to date in the same way, so every answer
 * has been checked against Redis after it was asked for.
 */
export class Snapshots {
  private readonly remembered = new LRUCache<string, CachedSnapshot>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ rows }, id) =>
      SLAB_BYTES + id.length + rows.bytes + (rows.isLarge ? 0 : rows.length * ROW_OVERHEAD_BYTES),
  });
  /** A large snapshot can be found for as long as any answer holds it, though the cache may have no room for it. */
  private readonly inUse = new LRUCache<
    string,
    Omit<CachedSnapshot, "rows"> & { rows: WeakRef<CachedSnapshot["rows"]> }
  >({
    max: LARGE_SNAPSHOTS_FOLLOWED,
  });

  constructor(
    private readonly reader: EntryReader,
    private readonly limits: Pick<StoreLimits, "maxListKeys" | "maxListBytes">,
  ) {}

  async take(range: Range, room: Room = { maxBytes: Infinity }): Promise<Snapshot> {
    const id = `${Number(range.withValues)}${storageKeyOf(range.scope, range.prefix)}`;
    const snapshot = await this.refreshWithOthers(id, { id, range, room });
    return { revision: snapshot.revision, index: indexOf(snapshot), rows: snapshot.rows };
  }

  /** It is enough that one of the callers has room. */
  private readonly refreshWithOthers = sharedById((callers: [Caller, ...Caller[]]) =>
    this.refresh(callers[0].id, callers[0].range, {
      get maxBytes() {
        return callers.reduce((most, { room }) => Math.max(most, room.maxBytes), 0);
      },
    }),
  );

  private async refresh(id: string, range: Range, room: Room): Promise<CachedSnapshot> {
    const known = this.remembered.get(id) ?? this.stillInUse(id);
    if (known && (await this.reader.probe.confirms(known.revision))) return known;
    // Going through more records than it has rows would cost more than reading it again.
    const caughtUp = known && (await this.catchUp(range, known, known.rows.length + 16, room));
    const snapshot = caughtUp ?? (await this.load(range, room));
    this.remembered.set(id, snapshot);
    if (snapshot.rows.isLarge) this.inUse.set(id, { ...snapshot, rows: new WeakRef(snapshot.rows) });
    else this.inUse.delete(id);
    return snapshot;
  }

  private stillInUse(id: string): CachedSnapshot | undefined {
    const snapshot = this.inUse.get(id);
    const rows = snapshot?.rows.deref();
    return snapshot && rows && { ...snapshot, rows };
  }

  private async load(range: Range, room: Room): Promise<CachedSnapshot> {
    const { revision, starts } = spansScopes(range)
      ? await this.reader.starts(range)
      : { revision: undefined, starts: [storageKeyOf(range.scope, range.prefix)] };
    const revisions = revision ? [revision] : [];
    const [parts, deletedAt] = await Promise.all([
      this.readEntries(range, starts, room, revisions),
      this.readTombstones(starts, revisions),
    ]);
    const found = { ...this.listOf(parts), deletedAt };
    const earliest = revisions.reduce((a, b) => (b.index < a.index ? b : a));
    if (revisions.every(({ index }) => index === earliest.index))
      return { ...found, revision: revisions.at(-1) ?? earliest };
    const snapshot = await this.catchUp(range, { ...found, revision: earliest }, MAX_RECORDS_BEHIND, room);
    if (snapshot === undefined) throw keptChanging();
    return snapshot;
  }

  /** Once the room is used up, it keeps nothing, and goes on without values only to learn how much room is needed. */
  private async readEntries(range: Range, starts: string[], room: Room, revisions: Revision[]) {
    let parts: SnapshotPart[] | undefined = [];
    const size = { rows: 0, bytes: 0 };
    let keyAndValueBytes = 0;
    for (const start of starts) {
      let after: Cursor | undefined;
      do {
        if (size.bytes > room.maxBytes) parts = undefined;
        const step = await this.reader.packedEntries(parts ? range : { ...range, withValues: false }, start, after);
        const part = new SnapshotPart(step.packed, summarise(step.packed, start.length - range.prefix.length), range);
        const unreadBytes = parts === undefined && range.withValues ? valueBytesOf(step.packed) : 0;
        revisions.push(step.revision);
        parts?.push(...part.split());
        size.rows += part.length;
        size.bytes += part.bytes + unreadBytes;
        keyAndValueBytes += part.summary.bytes + unreadBytes;
        this.checkLimits(size.rows + step.remaining, keyAndValueBytes);
        after = step.remaining > 0 ? { key: part.summary.last } : undefined;
      } while (after);
    }
    if (parts === undefined) throw new NeedsRoom(size);
    return parts;
  }

  /** Returns the highest of their indexes. */
  private async readTombstones(starts: string[], revisions: Revision[]): Promise<number> {
    let highest = 0;
    for (const start of starts) {
      let after: Cursor | undefined;
      do {
        const step = await this.reader.tombstones(start, after);
        revisions.push(step.revision);
        highest = Math.max(highest, step.highest);
        after = step.next;
      } while (after);
    }
    return highest;
  }

  /** Undefined if the history does not reach back to the snapshot, or is longer than `maxRecords`. */
  private async catchUp(range: Range, old: CachedSnapshot, maxRecords: number, room: Room) {
    const changed = new Map<string, StoredRow>();
    let bytes = old.rows.bytes;
    let reached = old.revision.index;
    for (let left = maxRecords; left > 0; left -= MAX_RANGE_ROWS) {
      const step = await this.reader.changes(range, reached, Math.min(left, MAX_RANGE_ROWS));
      if (step === undefined) return undefined;
      for (const row of step.rows) {
        const earlier = changed.get(row.storageKey);
        bytes += bytesOf(row) - (earlier ? bytesOf(earlier) : 0);
        // A copy, or a small value would keep alive the whole reply that it came in.
        changed.set(row.storageKey, {
          ...row,
          entry: row.entry && { ...row.entry, value: Buffer.from(row.entry.value) },
        });
      }
      if (changed.size > 0) requireRoom({ rows: old.rows.length + changed.size, bytes }, room);
      reached = step.reached;
      if (reached !== step.revision.index) continue;
      if (changed.size === 0) return { ...old, revision: step.revision };
      const changes = [...changed.values()];
      const deletedAt = changes.reduce((last, row) => (isLive(row) ? last : Math.max(last, row.index)), old.deletedAt);
      return { ...this.listOf(withChanges(old.rows, changes, range)), deletedAt, revision: step.revision };
    }
    return undefined;
  }

  private listOf(parts: SnapshotPart[]): Pick<CachedSnapshot, "rows" | "modifiedAt"> {
    const rows = new RowList(parts);
    const keyAndValueBytes = parts.reduce((bytes, { summary }) => bytes + summary.bytes, 0);
    this.checkLimits(rows.length, keyAndValueBytes);
    return { rows, modifiedAt: parts.reduce((last, { summary }) => Math.max(last, summary.highestIndex), 0) };
  }

  private checkLimits(keys: number, bytes: number): void {
    const { maxListKeys, maxListBytes } = this.limits;
    if (keys > maxListKeys || bytes > maxListBytes) throw answerTooLarge(maxListKeys, maxListBytes);
  }
}
