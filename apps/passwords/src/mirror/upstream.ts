import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { messageOf } from "@hexad/errors";
import type { Dispatcher } from "undici";

const MAX_BODY_BYTES = 8 << 20;
const SILENCE_LIMIT_MS = 30_000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 30_000;
const LONGEST_RETRY_AFTER_MS = 300_000;
const ETAG = /^[ -~]{1,200}$/;

export interface UpstreamOptions {
  /** Requests at once. */
  parallel: number;
  /** How often a request is repeated before the mirror stops. */
  retries: number;
}

/** The upstream's answer would be the same the next time. */
class Refusal extends Error {}

class TryLater extends Error {
  constructor(
    status: number,
    readonly afterMs: number,
  ) {
    super(`it answers ${status}`);
  }
}

/** The address below which /range lies. People also give it with /range, as some clients want it. */
export function baseUrl(text: string): string | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash)
    return undefined;
  return url.origin + url.pathname.replace(/(\/range)?\/*$/i, "");
}

/** Another range API. Nothing but its own address is ever asked, so redirects are not followed. */
export class Upstream {
  private constructor(
    readonly url: string,
    private readonly base: URL,
    private readonly agent: Dispatcher,
    private readonly retries: number,
  ) {}

  static async open(url: string, { parallel, retries }: UpstreamOptions): Promise<Upstream> {
    const { Agent, EnvHttpProxyAgent } = await import("undici");
    const base = new URL(url);
    const options = {
      connections: parallel,
      headersTimeout: SILENCE_LIMIT_MS,
      bodyTimeout: SILENCE_LIMIT_MS,
      maxResponseSize: MAX_BODY_BYTES,
    };
    const isLocal = /^(localhost|127\.[\d.]+|\[::1\])$/.test(base.hostname);
    return new Upstream(url, base, isLocal ? new Agent(options) : new EnvHttpProxyAgent(options), retries);
  }

  /** Undefined: `etag` still names the content. A body that `parse` refuses is asked for again, like a failed request. */
  async get<Content>(
    path: string,
    etag: string,
    parse: (body: Buffer) => Content,
    signal: AbortSignal,
  ): Promise<{ content: Content; etag: string } | undefined> {
    for (let attempt = 0; ; attempt++) {
      try {
        const answer = await this.request(path, etag);
        return answer && { content: parse(answer.body), etag: answer.etag };
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof Refusal || attempt === this.retries) {
          const tries = attempt > 0 ? ` in ${attempt + 1} tries` : "";
          throw new Error(`${this.url}${path} could not be fetched${tries}: ${messageOf(error)}`, { cause: error });
        }
        const backoff = Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** attempt) * (0.5 + Math.random() / 2);
        await sleep(Math.max(backoff, error instanceof TryLater ? error.afterMs : 0), undefined, { signal });
      }
    }
  }

  /** Also ends the requests that are under way. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.agent.destroy();
  }

  private async request(path: string, etag: string): Promise<{ body: Buffer; etag: string } | undefined> {
    const { statusCode, headers, body } = await this.agent.request({
      origin: this.base.origin,
      path: this.base.pathname.replace(/\/$/, "") + path,
      method: "GET",
      headers: { "user-agent": "hexad-mirror", "accept-encoding": "gzip", ...(etag && { "if-none-match": etag }) },
    });
    const header = (name: string) => String(headers[name] ?? "");
    const bytes = Buffer.from(await body.arrayBuffer());
    if (statusCode === 304 && etag !== "") return undefined;
    if (statusCode === 408 || statusCode === 429 || statusCode >= 500) {
      throw new TryLater(statusCode, retryAfterMs(header("retry-after")));
    }
    if (statusCode !== 200) {
      const advice = header("location") ? `, and leads to ${JSON.stringify(header("location"))}` : "";
      throw new Refusal(`it answers ${statusCode}${advice}; give the base URL of a range API`);
    }
    const gzipped = header("content-encoding") === "gzip";
    // A range that is cut off after any line or digit is still well formed, and its ETag would keep it so.
    if (!gzipped && header("content-length") === "" && !/chunked/i.test(header("transfer-encoding"))) {
      throw new Refusal("it answers without a Content-Length, chunks or gzip, so a cut-off range would look whole");
    }
    return {
      body: gzipped ? gunzipSync(bytes, { maxOutputLength: MAX_BODY_BYTES }) : bytes,
      etag: ETAG.test(header("etag")) ? header("etag") : "",
    };
  }
}

function retryAfterMs(text: string): number {
  const ms = /^\d+$/.test(text) ? 1000 * Number(text) : Date.parse(text) - Date.now();
  return Math.min(ms || 0, LONGEST_RETRY_AFTER_MS);
}
