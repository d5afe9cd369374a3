// Simple HTTP/1.1 requests, straight on the socket. Node's server is the reference, and at the first request that is
// not simple it gets the connection for good.
import type { Socket } from "node:net";
import type { RestExchange } from "@hexad/transcoder";
import type { ConnectionTimes } from "../connection-guards.ts";
import { escapeRequestLine } from "../unescaped-url.ts";
import { type HeaderFields, readSimpleRequest } from "./simple-request.ts";
import { SocketExchange } from "./socket-exchange.ts";

const SWEEP_INTERVAL_MS = 500;

/** Reading stops when so much has come before its turn. Until then it goes on, to notice a client that leaves. */
const MAX_EARLY_BYTES = 64 << 10;

export interface FastPathHost {
  /** Starts to answer, or returns false if this path needs Node's own request and response. */
  offer(exchange: RestExchange): boolean;
  /** Gives a connection to Node's server. */
  handOver(socket: Socket): void;
}

/** The connections that are on the fast path. */
export class Http1FastPath {
  readonly connections = new Set<Connection>();
  readonly keepAliveLines: string;
  private readonly sweeper = setInterval(() => {
    for (const connection of this.connections) connection.idleFor(SWEEP_INTERVAL_MS);
  }, SWEEP_INTERVAL_MS).unref();

  constructor(
    readonly host: FastPathHost,
    readonly times: ConnectionTimes,
  ) {
    this.keepAliveLines = `Connection: keep-alive\r\nKeep-Alive: timeout=${times.keepAliveMs / 1000}\r\n`;
  }

  adopt(socket: Socket, firstBytes?: Buffer): void {
    const connection = new Connection(socket, this);
    this.connections.add(connection);
    if (firstBytes) connection.onData(firstBytes);
  }

  /** Closes the connections that have no request in progress. */
  stop(): void {
    clearInterval(this.sweeper);
    for (const connection of this.connections) connection.idleFor(Infinity);
  }
}

class Connection {
  private exchange: SocketExchange | undefined;
  private fields: HeaderFields | undefined;
  /** What has come while a request was in progress. */
  private early: Buffer | undefined;
  private idleMsLeft: number;

  constructor(
    private readonly socket: Socket,
    private readonly fastPath: Http1FastPath,
  ) {
    this.idleMsLeft = fastPath.times.timeoutMs;
    socket.on("data", this.onData).on("close", this.onClose).on("end", endToo).on("error", ignore);
  }

  idleFor(ms: number): void {
    if (this.exchange === undefined && (this.idleMsLeft -= ms) < 0) this.socket.destroy();
  }

  readonly onData = (bytes: Buffer): void => {
    if (this.exchange) {
      this.early = this.early ? Buffer.concat([this.early, bytes]) : bytes;
      if (this.early.length > MAX_EARLY_BYTES) this.socket.pause();
    } else if (this.socket.writable) {
      this.serve(bytes);
    }
  };

  private serve(bytes: Buffer): void {
    const request = this.socket.isPaused() ? undefined : readSimpleRequest(bytes, this.fields);
    const escaped = request ? bytes : escapeRequestLine(bytes);
    if (escaped !== bytes) {
      this.serve(escaped);
      return;
    }
    this.fields = request?.fields;
    this.exchange = request && new SocketExchange(request, this.socket, this.fastPath.keepAliveLines, this.onWritten);
    if (!(this.exchange && this.fastPath.host.offer(this.exchange))) this.leave(bytes);
  }

  private readonly onWritten = (error?: Error | null): void => {
    const { socket, exchange, early } = this;
    if (error || socket.destroyed || exchange === undefined) return;
    this.exchange = this.early = undefined;
    // A second longer than the client was told, as with Node, so that the client closes first.
    this.idleMsLeft = this.fastPath.times.keepAliveMs + 1000;
    exchange.onSent?.();
    exchange.close();
    if (!exchange.keepsConnection) socket.destroySoon();
    else if (early) this.onData(early);
  };

  private readonly onClose = (): void => {
    this.fastPath.connections.delete(this);
    this.exchange?.close();
    this.exchange = undefined;
  };

  /** All that has been read reaches Node's parser at once, before anything that the parser reads itself. */
  private leave(bytes: Buffer): void {
    const { socket, fastPath } = this;
    fastPath.connections.delete(this);
    socket.off("data", this.onData).off("close", this.onClose).off("end", endToo).off("error", ignore).pause();
    const unread = [bytes];
    while (socket.readableLength > 0) unread.push(socket.read() as Buffer);
    fastPath.host.handOver(socket);
    socket.resume().emit("data", Buffer.concat(unread));
    // If those bytes made the parser pause, the "resume" event comes later, and would have it read on without limit.
    setImmediate(() => socket.isPaused() && socket.emit("pause"));
  }
}

/** As with Node, a client that has stopped sending has left. */
function endToo(this: Socket): void {
  this.end();
}

/** The socket's "close" follows. */
function ignore(): void {
  return;
}
