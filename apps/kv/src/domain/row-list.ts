import type { Entry } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import type { Size } from "./room.ts";
import type { KeyAddress } from "./scope.ts";

/** About the most that one part of a list holds. Only a list of up to this size is kept as objects. */
export const PART_BYTES = 512 << 10;

/** About what a row's scope, indexes and flags take in a store. */
const ATTRIBUTE_BYTES = 60;

/** A key as a read found it. */
export interface Row extends KeyAddress {
  /** The index of its last change. For an absent key, that of its deletion, or 0. */
  index: number;
  /** It names its namespace and partition if they are not the defaults, or if the read spans namespaces. */
  entry: Entry | undefined;
}

export interface LiveRow extends Row {
  entry: Entry;
}

export function isLive<Item extends Row>(row: Item): row is Item & LiveRow {
  return row.entry !== undefined;
}

/** Entries of one namespace as bytes, from which a listing can be rendered without an object for each. */
export interface PackedEntries {
  /** A line for each entry. Its key starts `keyOffset` bytes into the line. */
  keys: Buffer;
  keyOffset: number;
  /** A line for each entry: `createIndex modifyIndex lockIndex flags valueSize session`. */
  attributes: Buffer;
  /** The values, end to end. */
  values: Buffer;
}

export function sizeOfRows(rows: Row[]): Size {
  return { rows: rows.length, bytes: rows.reduce((bytes, row) => bytes + bytesOf(row), 0) };
}

export function bytesOf({ key, entry }: Row): number {
  return ATTRIBUTE_BYTES + key.length + (entry?.value.length ?? 0);
}

/** Cuts rows into runs of about equal size, each of which passes `maxBytes` by one row at most. */
export function inParts<Item extends Row>(rows: Item[], maxBytes = PART_BYTES): Item[][] {
  const total = sizeOfRows(rows).bytes;
  const partBytes = total / Math.ceil(total / maxBytes);
  const parts: Item[][] = [];
  let bytes = Infinity;
  for (const row of rows) {
    if (bytes >= partBytes) {
      parts.push([]);
      bytes = 0;
    }
    parts.at(-1)?.push(row);
    bytes += bytesOf(row);
  }
  return parts;
}

/** One or more neighbouring entries of a range. */
export interface RowPart {
  length: number;
  bytes: number;
  /** A store may make them anew for each call. */
  rows(): LiveRow[];
  /** These two are faster ways to the same entries, which a store may offer and need not. */
  packed?: PackedEntries;
  keys?(): string[] | undefined;
}

export interface PackedPart extends RowPart {
  packed: PackedEntries;
}

/** The entries of a range, in order. */
export class RowList<Part extends RowPart = RowPart> {
  readonly length: number;
  readonly bytes: number;
  private knownRows: LiveRow[] | undefined;
  private knownEntries: Entry[] | undefined;

  constructor(readonly parts: Part[]) {
    this.length = parts.reduce((sum, { length }) => sum + length, 0);
    this.bytes = parts.reduce((sum, { bytes }) => sum + bytes, 0);
  }

  static of(rows: LiveRow[]): RowList {
    const partOf = (some: LiveRow[]) => ({ length: some.length, bytes: sizeOfRows(some).bytes, rows: () => some });
    return new RowList(inParts(rows).map(partOf));
  }

  /** A large list is gone through part by part, and never asked for `all` or `entries`. */
  get isLarge(): boolean {
    return this.bytes > PART_BYTES;
  }

  /** Undefined unless all of them are packed. */
  get packedParts(): PackedPart[] | undefined {
    const parts: RowPart[] = this.parts;
    return parts.every((part): part is PackedPart => part.packed !== undefined) ? parts : undefined;
  }

  /** Always the same array. */
  get all(): LiveRow[] {
    return (this.knownRows ??= this.parts.flatMap((part) => part.rows()));
  }

  /** Always the same array. */
  get entries(): Entry[] {
    return (this.knownEntries ??= this.all.map(({ entry }) => entry));
  }
}
