import { batched } from "@hexad/redis";
import type { EntryReader } from "./entry-reader.ts";
import type { Head, Row } from "./rows.ts";

const CACHE_BYTES = 16 << 20;
const KEYS_PER_SCRIPT = 64;

export interface FoundKey {
  head: Head;
  row: Row;
}

/** Rows as they were at one moment. No position is used twice, so a store that is at the same one has the same rows. */
interface Generation {
  head: Head;
  rows: Map<string, Row>;
  bytes: number;
}

/**
 * The fast path for reading single keys; `EntryReader.keys` is the plain one. Every read still goes to Redis after it
 * was asked for, but Redis leaves out the rows that are remembered here if nothing has been written since.
 */
export class KeyCache {
  private latest = generationAt({ position: 0, reaped: 0, aclEpoch: 0 });

  constructor(
    private readonly reader: EntryReader,
    private readonly maxBytes = CACHE_BYTES,
  ) {}

  get bytes(): number {
    return this.latest.bytes;
  }

  /** Callers that ask for one member together get the same objects, so a crowd of watchers costs one read. */
  readonly read = batched(async (members: string[]) => {
    const distinct = members.length === 1 ? members : [...new Set(members)];
    const found = new Map<string, FoundKey>();
    for (let from = 0; from < distinct.length; from += KEYS_PER_SCRIPT) {
      await this.readInto(found, distinct.slice(from, from + KEYS_PER_SCRIPT));
    }
    return members.map((member) => found.get(member) as FoundKey);
  });

  private async readInto(found: Map<string, FoundKey>, members: string[]): Promise<void> {
    // Another batch may replace the latest generation before this one is answered.
    const known = this.latest;
    const remembered: Row[] = [];
    const unknown: string[] = [];
    for (const member of members) {
      const row = known.rows.get(member);
      if (row) remembered.push(row);
      else unknown.push(member);
    }
    const { head: earlier } = known;
    const isCurrent = unknown.length === 0 && (await this.reader.probe.confirms(earlier));
    const { head, rows, bytes } = isCurrent
      ? { head: earlier, rows: [], bytes: 0 }
      : await this.reader.keys(unknown, { head: earlier, rows: remembered });
    if (sameEntries(head, earlier)) for (const row of remembered) found.set(row.member, { head, row });
    for (const row of rows) found.set(row.member, { head, row });

    if (bytes > this.maxBytes) return;
    if (!sameEntries(head, this.latest.head) || this.latest.bytes + bytes > this.maxBytes) {
      this.latest = generationAt(head);
    }
    // Its ACL epoch may be newer.
    this.latest.head = head;
    this.latest.bytes += bytes;
    for (const row of rows) this.latest.rows.set(row.member, row);
  }
}

function generationAt(head: Head): Generation {
  return { head, rows: new Map(), bytes: 0 };
}

function sameEntries(a: Head, b: Head): boolean {
  return a.position === b.position && a.reaped === b.reaped;
}
