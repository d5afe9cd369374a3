import type { DatacenterLayout } from "./layout.ts";
import { datacenterOf, ENTRIES } from "./layout.ts";
import { SortedTable } from "./sorted-table.ts";

const INDEX_DIGITS = 16;
const KEYS_PER_RECORD = 200;

/** The records that say which entries a change deleted. They are in the order of their indexes. */
export function tombstoneRecords(layout: DatacenterLayout, index: number, entryKeys: string[]): [string, Buffer][] {
  const records: [string, Buffer][] = [];
  const name = layout.tombstones + String(index).padStart(INDEX_DIGITS, "0");
  for (let from = 0; from < entryKeys.length; from += KEYS_PER_RECORD) {
    const storageKeys = entryKeys.slice(from, from + KEYS_PER_RECORD).map((key) => key.slice(layout.entries.length));
    records.push([`${name}/${from}`, Buffer.from([Date.now(), ...storageKeys].join("\n"), "latin1")]);
  }
  return records;
}

export function indexOfTombstones(recordKey: string): number {
  const end = recordKey.lastIndexOf("/");
  return Number(recordKey.slice(end - INDEX_DIGITS, end));
}

export function timeOfTombstones(record: Buffer): number {
  return Number(record.toString("latin1", 0, record.indexOf("\n")));
}

/** The same tombstones by the key of the entry, which is how reads look for them. */
export class Tombstones {
  readonly table = new SortedTable();

  get bytes(): number {
    return this.table.bytes;
  }

  /** The index of an entry's last deletion, or 0. */
  indexOf(entryKey: string): number {
    return this.table.get(entryKey)?.readDoubleLE() ?? 0;
  }

  *under(prefix: string): Iterable<[entryKey: string, index: number]> {
    for (const [key, index] of this.table.entries(prefix)) yield [key, index.readDoubleLE()];
  }

  add(recordKey: string, record: Buffer): void {
    const index = Buffer.allocUnsafe(8);
    index.writeDoubleLE(indexOfTombstones(recordKey));
    for (const key of entryKeysIn(recordKey, record)) {
      if (this.indexOf(key) < index.readDoubleLE()) this.table.set(key, index);
    }
  }

  remove(recordKey: string, record: Buffer): void {
    const index = indexOfTombstones(recordKey);
    for (const key of entryKeysIn(recordKey, record)) if (this.indexOf(key) === index) this.table.delete(key);
  }
}

export function entryKeysIn(recordKey: string, record: Buffer): string[] {
  const entries = `${ENTRIES}${datacenterOf(recordKey)}/`;
  const [, ...storageKeys] = record.toString("latin1").split("\n");
  return storageKeys.map((storageKey) => entries + storageKey);
}
