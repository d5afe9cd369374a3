import { LRUCache } from "lru-cache";
import type { StoredRecord } from "../domain/model.ts";

/** As Redis sends them. Their records and rendered bodies take about four times as much again. */
const CACHE_BYTES = 8 << 20;
const ENTRY_BYTES = 512;

/**
 * The fast path for pages. Every page is still read from Redis, but one whose bytes are as they last were gives the same
 * array, by which its rendered body is found. Nobody may change those records.
 */
export class PageCache {
  private readonly pages = new LRUCache<string, { lines: Buffer; records: StoredRecord[] }>({
    maxSize: CACHE_BYTES,
    maxEntrySize: CACHE_BYTES >> 3,
    sizeCalculation: ({ lines }) => ENTRY_BYTES + lines.length,
  });

  /** `lines` has a record's JSON on each line. */
  parse(id: string, lines: Buffer): StoredRecord[] {
    if (lines.length === 0) return [];
    const known = this.pages.get(id);
    if (known?.lines.equals(lines)) return known.records;
    const records = lines
      .toString()
      .split("\n")
      .map((line) => JSON.parse(line) as StoredRecord);
    // A copy, or it would keep alive all that it arrived with.
    const own = Buffer.allocUnsafeSlow(lines.length);
    own.set(lines);
    this.pages.set(id, { lines: own, records });
    return records;
  }
}
