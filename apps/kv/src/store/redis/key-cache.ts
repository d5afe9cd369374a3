import { batched } from "@hexad/redis";
import type { FoundKey, Revision } from "../../domain/kv-store.ts";
import type { EntryReader } from "./entry-reader.ts";
import type { StoredRow } from "./rows.ts";

const CACHE_BYTES = 16 << 20;
const KEYS_PER_SCRIPT = 64;

/** Rows as they were at one moment. No index is used twice, so a store that is at the same one has the same rows. */
interface Generation {
  revision: Revision;
  rows: Map<string, StoredRow>;
  bytes: number;
}

/**
 * The fast path for reading single keys; `EntryReader.keys` is the plain one. Every read still goes to Redis after it
 * was asked for, but Redis leaves out the rows that are remembered here if nothing has been written since.
 */
export class KeyCache {
  private latest = generationAt({ index: 0, reaped: 0, aclEpoch: 0 });
  /** The latest moment that any read has asked for. A confirmation from after it is good for them all. */
  private since = 0;
  private wasAlone = false;

  constructor(
    private readonly reader: EntryReader,
    private readonly maxBytes = CACHE_BYTES,
  ) {}

  get bytes(): number {
    return this.latest.bytes;
  }

  /** While reads come one by one, Redis can work on the confirmation as the request is routed. A crowd shares one. */
  expectRead(): void {
    if (this.wasAlone) this.reader.probe.askAhead();
    this.wasAlone = false;
  }

  read(storageKey: string, since = performance.now()): Promise<FoundKey> {
    this.since = Math.max(this.since, since);
    return this.readWithOthers(storageKey);
  }

  /** Callers that ask for one storage key together get the same objects, so a crowd of watchers costs one read. */
  private readonly readWithOthers = batched(async (storageKeys: string[]) => {
    const distinct = storageKeys.length === 1 ? storageKeys : [...new Set(storageKeys)];
    const found: Map<string, FoundKey | Promise<FoundKey>> = await this.readSome(distinct.slice(0, KEYS_PER_SCRIPT));
    // The callers of each further script are answered as soon as it is, so that a crowd's values are never all held.
    let previous: Promise<unknown> = Promise.resolve();
    for (let from = KEYS_PER_SCRIPT; from < distinct.length; from += KEYS_PER_SCRIPT) {
      const some = distinct.slice(from, from + KEYS_PER_SCRIPT);
      const reading = previous.then(() => this.readSome(some));
      for (const storageKey of some)
        found.set(
          storageKey,
          reading.then((rows) => rows.get(storageKey) as FoundKey),
        );
      previous = reading;
    }
    return storageKeys.map((storageKey) => found.get(storageKey) as FoundKey);
  });

  private async readSome(storageKeys: string[]): Promise<Map<string, FoundKey>> {
    const found = new Map<string, FoundKey>();
    // Another batch may replace the latest generation before this one is answered.
    const known = this.latest;
    const remembered: StoredRow[] = [];
    const unknown: string[] = [];
    for (const storageKey of storageKeys) {
      const row = known.rows.get(storageKey);
      if (row) remembered.push(row);
      else unknown.push(storageKey);
    }
    const { revision: earlier } = known;
    this.wasAlone = storageKeys.length === 1 && unknown.length === 0;
    const isCurrent = unknown.length === 0 && (await this.reader.probe.confirms(earlier, this.since));
    const { revision, rows, bytes } = isCurrent
      ? { revision: earlier, rows: [], bytes: 0 }
      : await this.reader.keys(unknown, { revision: earlier, rows: remembered });
    if (sameEntries(revision, earlier)) for (const row of remembered) found.set(row.storageKey, { revision, row });
    for (const row of rows) found.set(row.storageKey, { revision, row });

    if (bytes > this.maxBytes) return found;
    if (!sameEntries(revision, this.latest.revision) || this.latest.bytes + bytes > this.maxBytes) {
      this.latest = generationAt(revision);
    }
    // Its ACL epoch may be newer.
    this.latest.revision = revision;
    this.latest.bytes += bytes;
    for (const row of rows) this.latest.rows.set(row.storageKey, row);
    return found;
  }
}

function generationAt(revision: Revision): Generation {
  return { revision, rows: new Map(), bytes: 0 };
}

function sameEntries(a: Revision, b: Revision): boolean {
  return a.index === b.index && a.reaped === b.reaped;
}
