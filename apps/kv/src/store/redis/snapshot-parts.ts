import { byBytes } from "../../domain/key-names.ts";
import { type Range, spansScopes } from "../../domain/kv-store.ts";
import {
  inParts,
  isLive,
  type PackedEntries,
  PART_BYTES,
  type RowList,
  type RowPart,
  sizeOfRows,
} from "../../domain/row-list.ts";
import { storageKeyOf } from "../storage-keys.ts";
import { type PackedRows, packRows, type StoredLiveRow, type StoredRow, type Summary, unpackRows } from "./rows.ts";

/** A list that has changed is likely to change again. In parts of this size, little of it is then made and rendered anew. */
const CHANGING_PART_BYTES = 4 << 10;

/** Neighbouring rows of a snapshot, kept as Redis sent them. As objects they would take several times the memory. */
export class SnapshotPart implements RowPart {
  readonly length: number;
  readonly bytes: number;
  readonly packed: PackedEntries | undefined;

  constructor(
    private readonly stored: PackedRows,
    readonly summary: Summary,
    private readonly range: Range,
  ) {
    const [keys, attributes, values] = stored;
    const keyOffset = storageKeyOf(range.scope).length;
    this.length = summary.count;
    this.bytes = keys.length + attributes.length + values.length;
    this.packed = spansScopes(range) ? undefined : { keys, keyOffset, attributes, values };
  }

  rows(): StoredLiveRow[] {
    return unpackRows(this.stored, spansScopes(this.range)).filter(isLive);
  }

  keys(): string[] | undefined {
    const { packed } = this;
    const lines = packed?.keys.toString().split("\n");
    return lines?.map((line) => line.slice(packed?.keyOffset));
  }

  /** As parts of the usual size: none if it is empty, and several if it is large. */
  split(): SnapshotPart[] {
    if (this.length === 0) return [];
    return this.bytes > PART_BYTES ? partsOf(this.rows(), this.range) : [this];
  }
}

/** Makes anew only the parts in which something changed. */
export function withChanges(list: RowList<SnapshotPart>, changed: StoredRow[], range: Range): SnapshotPart[] {
  const old = list.parts;
  const isLarge = list.bytes + sizeOfRows(changed).bytes > PART_BYTES;
  const changes = changed.toSorted((a, b) => byBytes(a.storageKey, b.storageKey));
  if (old.length === 0) return partsOf(changes.filter(isLive), range);
  let next = 0;
  return old.flatMap((part, i) => {
    const end = i === old.length - 1 ? changes.length : countUpTo(part.summary.last, changes);
    const own = changes.slice(next, end);
    next = end;
    return own.length === 0
      ? part
      : partsOf(merge(part.rows(), own), range, isLarge ? PART_BYTES : CHANGING_PART_BYTES);
  });
}

function merge(old: StoredLiveRow[], changes: StoredRow[]): StoredLiveRow[] {
  const rows: StoredLiveRow[] = [];
  let next = 0;
  for (const change of changes) {
    const end = countUpTo(change.storageKey, old);
    for (const row of old.slice(next, end)) if (row.storageKey !== change.storageKey) rows.push(row);
    if (isLive(change)) rows.push(change);
    next = end;
  }
  return rows.concat(old.slice(next));
}

/** How many of the rows, which are in order, have this storage key or an earlier one. */
function countUpTo(storageKey: string, rows: StoredRow[]): number {
  let [low, high] = [0, rows.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (byBytes((rows[middle] as StoredRow).storageKey, storageKey) <= 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

function partsOf(rows: StoredLiveRow[], range: Range, maxBytes = PART_BYTES): SnapshotPart[] {
  return inParts(rows, maxBytes).map((some) => {
    const summary = {
      count: some.length,
      highestIndex: some.reduce((highest, { index }) => Math.max(highest, index), 0),
      bytes: some.reduce((bytes, { key, entry }) => bytes + key.length + entry.value.length, 0),
      last: some.at(-1)?.storageKey ?? "",
    };
    return new SnapshotPart(packRows(some), summary, range);
  });
}
