import { type Redis, sharedRead } from "@hexad/redis";
import { LRUCache } from "lru-cache";
import type { StoredRecord } from "../domain/model.ts";
import { FORMAT_WITH_REVISION, redisKey } from "./keys.ts";

/** As Redis sends them. Their records and rendered bodies take about four times as much again. */
const CACHE_BYTES = 8 << 20;
const ENTRY_BYTES = 512;

type State = [format?: Buffer | string | null, revision?: Buffer | string | null];

/** `lines` has a record's JSON on each line. */
export type PackedPage = [state: State, responseBytes: number, more: 0 | 1, lines: Buffer];

interface Page {
  revision: string | undefined;
  responseBytes: number;
  more: boolean;
  lines: Buffer;
  items: StoredRecord[];
}

/**
 * The fast path for pages. One is read again only if Redis says that something has been written since. If it is as it
 * last was, it gives the same array, by which its rendered body is found. Nobody may change those records.
 */
export class PageCache {
  private readonly pages = new LRUCache<string, Page>({
    maxSize: CACHE_BYTES,
    maxEntrySize: CACHE_BYTES >> 3,
    sizeCalculation: ({ lines }) => ENTRY_BYTES + lines.length,
  });

  constructor(private readonly redis: Redis) {}

  /** Like `read`, it gives only the size of a page that is larger than `maxBytes`. */
  async get(id: string, maxBytes: number, read: () => Promise<PackedPage | number>): Promise<Page | number> {
    const known = this.pages.get(id);
    if (known && known.responseBytes > maxBytes) return known.responseBytes;
    if (known?.revision !== undefined && known.revision === (await this.currentRevision())) return known;
    const reply = await read();
    if (typeof reply === "number") return reply;
    const [state, responseBytes, more, lines] = reply;
    const contents = known?.lines.equals(lines) ? known : parse(lines);
    const page = { ...contents, revision: revisionOf(state), responseBytes, more: more === 1 };
    this.pages.set(id, page);
    return page;
  }

  private readonly currentRevision = sharedRead(async () => {
    const [state = []] = await this.redis.readHashes([[redisKey(this.redis, "meta"), "format", "revision"]]);
    return revisionOf(state as State);
  });
}

function revisionOf([format, revision]: State): string | undefined {
  return format?.toString() === FORMAT_WITH_REVISION ? revision?.toString() : undefined;
}

function parse(lines: Buffer): Pick<Page, "lines" | "items"> {
  // A copy, or it would keep alive all that it arrived with.
  const own = Buffer.allocUnsafeSlow(lines.length);
  own.set(lines);
  const texts = lines.length === 0 ? [] : lines.toString().split("\n");
  return { lines: own, items: texts.map((text) => JSON.parse(text) as StoredRecord) };
}
