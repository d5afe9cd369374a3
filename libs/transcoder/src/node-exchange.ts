import type { IncomingMessage, ServerResponse } from "node:http";
import type { Http2ServerRequest, Http2ServerResponse, ServerHttp2Stream } from "node:http2";
import type { Socket } from "node:net";
import { type Chunk, drainOf, Exchange, type RestExchange } from "./exchange.ts";

export type NodeRequest = IncomingMessage | Http2ServerRequest;
export type NodeResponse = ServerResponse | Http2ServerResponse;

/** An exchange on Node's own request and response, over HTTP/1.1 or HTTP/2. */
export class NodeExchange extends Exchange implements RestExchange {
  readonly stream: ServerHttp2Stream | undefined;

  constructor(
    readonly request: NodeRequest,
    readonly response: NodeResponse,
  ) {
    super(request.method ?? "GET", request.url ?? "/", request.headers);
    this.stream = "stream" in request ? request.stream : undefined;
    response.on("close", () => this.close());
  }

  get socket(): Socket {
    return this.request.socket;
  }

  get headerBytes(): number {
    const { url = "", rawHeaders } = this.request;
    // Over HTTP/2 the URL is one of the headers.
    return rawHeaders.reduce((bytes, part) => bytes + part.length, this.stream ? 0 : url.length);
  }

  get hasArrived(): boolean {
    return this.stream ? this.stream.state.remoteClose !== 0 : this.request.complete;
  }

  get hasEnded(): boolean {
    return this.response.writableEnded;
  }

  get needsDrain(): boolean {
    return (this.stream ?? this.response).writableNeedDrain;
  }

  /** Past the limit it goes on reading and keeps nothing: a client that is still sending would miss the error. */
  collect(maxBytes: number): Promise<Buffer | undefined> {
    const { request } = this;
    const whole = new Promise<Buffer | undefined>((resolve) => {
      const chunks: Buffer[] = [];
      let size = 0;
      request.on("data", (chunk: Buffer) => {
        if (size > maxBytes) return;
        size += chunk.length;
        if (size <= maxBytes) chunks.push(chunk);
        else resolve(undefined);
      });
      request.on("end", () => {
        // HTTP/2 ends the body of a request that was cancelled too; the abort then reports it.
        if (!("stream" in request && request.aborted)) resolve(Buffer.concat(chunks));
      });
    });
    return this.untilAborted(whole);
  }

  /**
   * HTTP/1.1 reports "finish" from the callback of its last write: the kernel, or TLS, has by then copied every byte.
   * An HTTP/2 stream can end while its session still points at the body.
   */
  end(last?: Chunk): void {
    const { response, socket, onSent } = this;
    if (onSent && !this.stream)
      response.on("finish", () => !socket.destroyed && socket.writableLength === 0 && onSent());
    if (last === undefined) response.end();
    else response.end(last);
  }

  override closeAfter(): void {
    if (!this.stream) (this.response as ServerResponse).shouldKeepAlive = false;
  }

  destroy(): void {
    this.response.destroy(new Error("the exchange was cut off"));
  }

  protected start(status: number, headers: Record<string, string>): void {
    // Not by setHeader, after which Node takes a slower way with every header.
    this.response.writeHead(status, headers);
  }

  protected push(chunk: Chunk): Promise<unknown> | undefined {
    return (this.response as ServerResponse).write(chunk) ? undefined : drainOf(this.response);
  }
}
