import { STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { type Chunk, drainOf, Exchange, isBodiless, type RestExchange } from "@hexad/transcoder";
import type { SimpleRequest } from "./simple-request.ts";

const NOT_HEADER_TEXT = /[^\t -~\x80-\xff]/;
const LAST_CHUNK = "0\r\n\r\n";

/** An exchange that writes, straight to the socket, the bytes that Node's ServerResponse would. */
export class SocketExchange extends Exchange implements RestExchange {
  readonly stream = undefined;
  readonly hasArrived = true;
  readonly headerBytes: number;
  hasEnded = false;
  keepsConnection = true;

  private readonly body: Buffer;
  /** It waits to go out with the first bytes of the body. */
  private head = "";
  private chunked = false;

  constructor(
    { method, url, fields, body }: SimpleRequest,
    readonly socket: Socket,
    private readonly keepAliveLines: string,
    private readonly onWritten: (error?: Error | null) => void,
  ) {
    super(method, url, { ...fields.headers });
    this.headerBytes = url.length + fields.lines.length;
    this.body = body;
  }

  /** A socket that has been ended no longer says so, and never drains. */
  get needsDrain(): boolean {
    return this.socket.writableNeedDrain || this.socket.writableEnded;
  }

  collect(maxBytes: number): Buffer | undefined {
    return this.body.length > maxBytes ? undefined : this.body;
  }

  end(last: Chunk = ""): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    if (this.chunked) void this.push(last);
    this.transmit("", this.chunked ? LAST_CHUNK : last, this.onWritten);
  }

  destroy(): void {
    this.socket.destroy();
  }

  override closeAfter(): void {
    if (this.status === undefined) this.keepsConnection = false;
  }

  protected start(status: number, headers: Record<string, string>): void {
    if (this.status !== undefined) throw new Error("the answer has been started already");
    let head = `HTTP/1.1 ${status} ${STATUS_CODES[status] ?? "unknown"}\r\n`;
    for (const name in headers) {
      const value = headers[name] as string;
      if (NOT_HEADER_TEXT.test(value)) throw new Error(`the header ${name} has a character that HTTP forbids`);
      head += `${name}: ${value}\r\n`;
    }
    this.chunked = headers["content-length"] === undefined && !isBodiless(status);
    const connection = this.keepsConnection ? this.keepAliveLines : "Connection: close\r\n";
    this.head = `${head}${dateLine()}${connection}${this.chunked ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n"}`;
  }

  protected push(chunk: Chunk): Promise<unknown> | undefined {
    const { socket, chunked } = this;
    // An empty chunk would end the answer.
    if (chunk.length === 0) return undefined;
    socket.cork();
    this.transmit(chunked ? `${Buffer.byteLength(chunk).toString(16)}\r\n` : "", chunk);
    if (chunked) this.transmit("", "\r\n");
    socket.uncork();
    return socket.writableNeedDrain ? drainOf(socket) : undefined;
  }

  protected override endWithAll(chunks: Uint8Array[]): void {
    const { socket } = this;
    socket.cork();
    this.transmit("", "");
    if (socket.writable) for (const chunk of chunks) socket.write(chunk);
    this.end();
    socket.uncork();
  }

  private transmit(framing: string, chunk: Chunk, onWritten?: (error?: Error | null) => void): void {
    const { socket } = this;
    const before = this.head + framing;
    this.head = "";
    // The client has left, which the connection reports.
    if (!socket.writable) return;
    if (typeof chunk === "string") {
      socket.write(before + chunk, onWritten);
      return;
    }
    socket.cork();
    socket.write(before);
    socket.write(chunk, onWritten);
    socket.uncork();
  }
}

let date = { line: "", second: 0 };

function dateLine(): string {
  const second = Math.floor(Date.now() / 1000);
  if (second !== date.second) date = { line: `Date: ${new Date(second * 1000).toUTCString()}\r\n`, second };
  return date.line;
}
