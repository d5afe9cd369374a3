import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import type { Http2ServerRequest, Http2ServerResponse } from "node:http2";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { ConnectError } from "@connectrpc/connect";
import type { RestReply, RestRequest } from "./dialect.ts";
import { clientGone } from "./errors.ts";
import type { Parameter } from "./escapes.ts";

export type NodeRequest = IncomingMessage | Http2ServerRequest;
export type NodeResponse = ServerResponse | Http2ServerResponse;

/** One request and its response, over HTTP/1.1 or HTTP/2. */
export class Exchange implements RestRequest {
  readonly method: string;
  readonly path: string;
  /** What follows the question mark, as sent. */
  readonly query: string;
  readonly headers: IncomingHttpHeaders;
  parameters: readonly Parameter[] = [];

  /** Made on demand: most calls never look at it, and it is costly on Node 20. */
  private controller?: AbortController;
  private abortReason?: ConnectError;
  private closed = false;

  constructor(
    readonly request: NodeRequest,
    readonly response: NodeResponse,
  ) {
    const url = request.url ?? "/";
    // A client that takes us for a proxy sends the whole URL.
    const target = url.startsWith("/") ? url : url.replace(/^https?:\/\/[^/?]*\/?/i, "/");
    const mark = target.indexOf("?");
    this.method = request.method ?? "GET";
    this.path = mark < 0 ? target : target.slice(0, mark);
    this.query = mark < 0 ? "" : target.slice(mark + 1);
    this.headers = request.headers;
    response.on("close", () => {
      this.closed = true;
      if (!response.writableEnded) this.abort(clientGone());
    });
  }

  /** Aborts when the caller has gone or its time is up. The reason is the error to report. */
  get signal(): AbortSignal {
    if (this.controller === undefined) {
      this.controller = new AbortController();
      if (this.abortReason) this.controller.abort(this.abortReason);
    }
    return this.controller.signal;
  }

  get aborted(): ConnectError | undefined {
    return this.abortReason;
  }

  abort(reason: ConnectError): void {
    this.abortReason ??= reason;
    this.controller?.abort(reason);
  }

  /** Settles as `work` does, or rejects as soon as the exchange is aborted. */
  untilAborted<T>(work: Promise<T>): Promise<T> {
    const { signal } = this;
    return new Promise((resolve, reject) => {
      const onAbort = () => reject(signal.reason as Error);
      if (signal.aborted) onAbort();
      else signal.addEventListener("abort", onAbort, { once: true });
      work.finally(() => signal.removeEventListener("abort", onAbort)).then(resolve, reject);
    });
  }

  send({ status, headers, body = "", pieces }: RestReply): void {
    if (this.closed) return;
    if (pieces) {
      this.writeHead(status, headers);
      this.sendPieces(pieces).catch(() => this.destroy());
      return;
    }
    const bodiless = status === 204 || status === 304;
    if (!bodiless) headers["content-length"] = String(Buffer.byteLength(body));
    this.writeHead(status, headers);
    if (bodiless || this.method === "HEAD") this.response.end();
    else this.response.end(body);
  }

  writeHead(status: number, headers: Record<string, string>): void {
    this.response.writeHead(status, headers);
  }

  /** Resolves when the client can take more. */
  async write(chunk: string | Uint8Array): Promise<void> {
    if (this.abortReason) throw this.abortReason;
    if ((this.response as ServerResponse).write(chunk)) return;
    await this.untilAborted(new Promise((resolve) => this.response.once("drain", resolve)));
  }

  private async sendPieces(pieces: Iterable<string>): Promise<void> {
    for (const piece of this.method === "HEAD" ? [] : pieces) {
      await this.write(piece);
      await nextTurn();
    }
    this.response.end();
  }

  /** Ends the exchange in a way that no client takes for a whole answer. */
  destroy(): void {
    this.response.destroy(new Error("the exchange was cut off"));
  }
}
