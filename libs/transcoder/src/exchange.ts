import type { IncomingHttpHeaders } from "node:http";
import type { ServerHttp2Stream } from "node:http2";
import type { Socket } from "node:net";
import type { ConnectError } from "@connectrpc/connect";
import type { RestReply, RestRequest } from "./dialect.ts";
import { clientGone } from "./errors.ts";
import type { Parameter } from "./escapes.ts";
import { takeTurn } from "./turns.ts";

export type Chunk = string | Uint8Array;

/** Made once, since thousands of clients can leave together. */
const CLIENT_GONE = clientGone();

/** One request and its response. A subclass puts it on a wire. */
export abstract class Exchange implements RestRequest {
  readonly path: string;
  /** What follows the question mark, as sent. */
  readonly query: string;
  parameters: readonly Parameter[] = [];
  /** Sent back as X-Request-Id. */
  requestId: string | undefined;
  /** Undefined until `writeHead`. */
  status: number | undefined;
  /** The length of the body that `send` has sent. */
  sentBytes = 0;
  /** Called once the answer has gone out, or the client has left. */
  onClose: (() => void) | undefined;
  /** Called when nothing will read the answer's bytes any more. Where that cannot be known, it is never called. */
  onSent: (() => void) | undefined;

  /** Made on demand: most calls never look at it, and it is costly on Node 20. */
  private controller?: AbortController;
  private abortReason?: ConnectError;
  private abortListeners?: ((reason: ConnectError) => void)[];
  private closed = false;

  constructor(
    readonly method: string,
    url: string,
    readonly headers: IncomingHttpHeaders,
  ) {
    // A client that takes us for a proxy sends the whole URL.
    const target = url.startsWith("/") ? url : url.replace(/^https?:\/\/[^/?]*\/?/i, "/");
    const mark = target.indexOf("?");
    this.path = mark < 0 ? target : target.slice(0, mark);
    this.query = mark < 0 ? "" : target.slice(mark + 1);
  }

  /** An HTTP/2 stream that has closed has none. */
  abstract get socket(): Socket | undefined;
  /** Undefined over HTTP/1.1. */
  abstract get stream(): ServerHttp2Stream | undefined;
  /** Of the URL and all headers. */
  abstract get headerBytes(): number;
  /** Whether the client has sent all of its request. */
  abstract get hasArrived(): boolean;
  /** Whether the whole answer has been handed over, though it may still wait for the client. */
  abstract get hasEnded(): boolean;
  abstract get needsDrain(): boolean;

  abstract end(last?: Chunk): void;
  /** Ends the exchange in a way that no client takes for a whole answer. */
  abstract destroy(): void;
  /** Makes this the last answer on its connection. Only HTTP/1.1 can. */
  closeAfter?(): void;

  protected abstract start(status: number, headers: Record<string, string>): void;
  /** Returns a promise if the client must catch up first. */
  protected abstract push(chunk: Chunk): Promise<unknown> | undefined;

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
    const bodiless = isBodiless(status);
    const bytes = Array.isArray(body) ? body.reduce((sum, { length }) => sum + length, 0) : Buffer.byteLength(body);
    if (!bodiless) headers["content-length"] = String((this.sentBytes = bytes));
    this.writeHead(status, headers);
    if (bodiless || this.method === "HEAD") this.end();
    else if (Array.isArray(body)) this.endWithAll(body);
    else this.end(body);
  }

  writeHead(status: number, headers: Record<string, string>): void {
    if (this.requestId !== undefined) headers["x-request-id"] = this.requestId;
    this.start(status, headers);
    this.status = status;
  }

  /** Resolves when the client can take more. */
  async write(chunk: Chunk): Promise<void> {
    if (this.abortReason) throw this.abortReason;
    const drained = this.push(chunk);
    if (drained) await this.untilAborted(drained);
  }

  /** For the wire to call when the answer has gone out or the client has left. */
  close(): void {
    if (this.closed) return;
    this.closed = true;
    if (!this.hasEnded) this.abort(CLIENT_GONE);
    this.onClose?.();
  }

  protected endWithAll(chunks: Uint8Array[]): void {
    this.end(Buffer.concat(chunks));
  }

  private async sendPieces(pieces: Iterable<Chunk>): Promise<void> {
    for (const piece of this.method === "HEAD" ? [] : pieces) {
      this.sentBytes += piece.length;
      await this.write(piece);
      await takeTurn();
    }
    this.end();
  }
}

export interface RestExchange extends Exchange {
  /** The request's body, or undefined as soon as it is longer than `maxBytes`. It rejects if the exchange is aborted. */
  collect(maxBytes: number): Promise<Buffer | undefined> | Buffer | undefined;
}

export function isBodiless(status: number): boolean {
  return status === 204 || status === 304;
}

/** Unlike `events.once`, it leaves errors to the exchange, which they abort. */
export function drainOf(output: NodeJS.EventEmitter): Promise<unknown> {
  return new Promise((resolve) => output.once("drain", resolve));
}
