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
  /** Sent back as X-Request-Id. */
  requestId: string | undefined;
  /** The length of the body that `send` sent. */
  sentBytes = 0;
  /** Called once the answer has gone out, or the client has left. */
  onClose: (() => void) | undefined;

  /** Made on demand: most calls never look at it, and it is costly on Node 20. */
  private controller?: AbortController;
  private abortReason?: ConnectError;
  private abortListeners?: ((reason: ConnectError) => void)[];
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
      this.onClose?.();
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
    for (const listener of this.abortListeners?.splice(0) ?? []) listener(this.abortReason);
  }

  /** Settles as `work` does, or rejects as soon as the exchange is aborted. */
  untilAborted<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const listeners = (this.abortListeners ??= []);
      if (this.abortReason) reject(this.abortReason);
      else listeners.push(reject);
      // A stream waits in this way for every message.
      const forget = () => listeners.includes(reject) && listeners.splice(listeners.indexOf(reject), 1);
      work.then(resolve, reject);
      work.then(forget, forget);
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
    if (!bodiless) headers["content-length"] = String((this.sentBytes = Buffer.byteLength(body)));
    this.writeHead(status, headers);
    if (bodiless || this.method === "HEAD") this.response.end();
    else this.response.end(body);
  }

  writeHead(status: number, headers: Record<string, string>): void {
    // Not by setHeader, after which Node takes a slower way with every header.
    if (this.requestId !== undefined) headers["x-request-id"] = this.requestId;
    this.response.writeHead(status, headers);
  }

  /** For an answer that someone else writes. */
  setOwnHeaders(): void {
    if (this.requestId !== undefined) this.response.setHeader("x-request-id", this.requestId);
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
