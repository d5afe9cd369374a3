import { createServer as createHttp1, type Server as Http1Server } from "node:http";
import { createServer as createHttp2, type Http2Server, type Http2Session } from "node:http2";
import type { Socket } from "node:net";
import { createServer as createTls, type SecureContextOptions, type Server as TlsServer } from "node:tls";
import { type ConnectionTimes, limitAge, oneAtATime, requirePongs } from "./connection-guards.ts";
import type { Connections } from "./connection-limits.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { Http1FastPath } from "./fast-path/http1.ts";
import { type Address, listen } from "./listen.ts";
import { paced } from "./paced.ts";
import { FIRST_STREAMS } from "./stream-allowance.ts";
import { MAX_HEADER_BYTES } from "./http-middleware.ts";
import { explainBadUrl } from "./unescaped-url.ts";

const HTTP2_PREFACE = "PRI * HTTP/2.0";

/** Headers between the stated limit and this one still get the API's own error; larger ones get a bare refusal. */
const PARSER_HEADER_BYTES = 4 * MAX_HEADER_BYTES;

/** Starting or ending one takes about 0.2 ms, so thousands that come or go together would stall every other caller. */
const SESSIONS_PER_TURN = 16;

/** The two API ports. Each speaks HTTP/1.1 and HTTP/2: the plain one tells them apart by their first bytes. */
export class ApiListeners {
  private readonly http1: Http1Server;
  private readonly http2: Http2Server;
  private readonly http1FastPath: Http1FastPath;
  private tls?: TlsServer;
  private readonly sessions = new Set<Http2Session>();

  constructor(
    dispatcher: Dispatcher,
    private readonly connections: Connections,
    private readonly times: ConnectionTimes,
  ) {
    const { timeoutMs, keepAliveMs, maxAgeMs } = times;
    // The watchdog limits bodies, since only it knows which requests are streams.
    const timeouts = { headersTimeout: timeoutMs, requestTimeout: 0, keepAliveTimeout: keepAliveMs };
    this.http1 = createHttp1(
      { ...timeouts, connectionsCheckingInterval: 500, maxHeaderSize: PARSER_HEADER_BYTES },
      oneAtATime(dispatcher.serve),
    );
    // A listener for "clientError" would take over every parse error, where one is wanted.
    const emit = this.http1.emit.bind(this.http1);
    this.http1.emit = (event: string, ...args: unknown[]) =>
      event === "clientError" ? explainBadUrl(args[0], args[1] as Socket) : emit(event, ...args);
    const settings = { maxConcurrentStreams: FIRST_STREAMS, maxHeaderListSize: PARSER_HEADER_BYTES };
    // Unsent answers count against the session's memory, and the default would refuse a burst of ranges.
    this.http2 = createHttp2({ settings, maxSessionMemory: 128 }, dispatcher.serve);
    // The server's own listener makes a request and a response of a stream, which the gRPC fast path does without.
    const [serveStream] = this.http2.listeners("stream");
    this.http2.removeAllListeners("stream").on("stream", (stream, headers, flags, rawHeaders: string[] = []) => {
      if (!dispatcher.offerGrpc(stream, headers, rawHeaders))
        serveStream?.call(this.http2, stream, headers, flags, rawHeaders);
    });
    this.http2.on("session", (session) => {
      this.sessions.add(session);
      session.once("close", () => this.sessions.delete(session));
      requirePongs(session, timeoutMs);
      if (maxAgeMs !== undefined) limitAge(session, maxAgeMs);
    });

    // The HTTP/1.1 server listens, which keeps its timeouts running, but meets a socket only once it is sorted.
    const [accept] = this.http1.listeners("connection");
    const handOver = (socket: Socket) => void accept?.call(this.http1, socket);
    this.http1FastPath = new Http1FastPath({ offer: dispatcher.offerRest, handOver }, times);
    this.http1.removeAllListeners("connection").on("connection", (socket) => {
      if (connections.accept(socket)) this.sniff(socket);
    });
  }

  listenPlain(address: Address): Promise<number> {
    return listen(this.http1, address);
  }

  listenTls(address: Address, identity: SecureContextOptions): Promise<number> {
    const options = { ALPNProtocols: ["h2", "http/1.1"], handshakeTimeout: this.times.timeoutMs, noDelay: true };
    const clientCertificates = { requestCert: identity.ca !== undefined, rejectUnauthorized: true };
    this.tls = createTls({ ...identity, ...options, ...clientCertificates }, (socket) => {
      if (socket.alpnProtocol === "h2") this.serveHttp2(socket);
      else this.http1FastPath.adopt(socket);
    });
    // The server's own listener starts the handshake, which a refused connection must not cost.
    const [shakeHands] = this.tls.listeners("connection");
    this.tls.removeAllListeners("connection").on("connection", (socket: Socket) => {
      if (this.connections.accept(socket)) shakeHands?.call(this.tls, socket);
    });
    this.tls.on("tlsClientError", (_, socket) => socket.destroy());
    return listen(this.tls, address);
  }

  /** Applies to new connections. */
  replaceIdentity(identity: SecureContextOptions): void {
    this.tls?.setSecureContext(identity);
  }

  /** Takes no new connections or streams. Requests in progress go on. */
  stopAccepting(): void {
    this.http1.close();
    this.http1FastPath.stop();
    this.tls?.close();
    for (const session of this.sessions) session.close();
  }

  closeConnections(): void {
    for (const session of this.sessions) session.destroy();
    this.connections.closeAll();
  }

  private serveHttp2(socket: Socket): void {
    socket.allowHalfOpen = true;
    socket.once("end", () => this.endInTurn(socket));
    // After GOAWAY a session sends no pings, and only TCP can notice a client that vanishes.
    this.http2.emit("connection", socket.setKeepAlive(true, this.times.timeoutMs));
  }

  private readonly serveHttp2InTurn = paced(SESSIONS_PER_TURN, (socket: Socket) => {
    if (socket.writable) this.serveHttp2(socket);
  });

  private readonly endInTurn = paced(SESSIONS_PER_TURN, (socket: Socket) => socket.end());

  private sniff(socket: Socket): void {
    let seen = Buffer.alloc(0);
    const drop = () => socket.destroy();
    const timer = setTimeout(drop, this.times.timeoutMs).unref();
    const onData = (chunk: Buffer) => {
      seen = Buffer.concat([seen, chunk]);
      const start = seen.toString("latin1", 0, HTTP2_PREFACE.length);
      if (start !== HTTP2_PREFACE && HTTP2_PREFACE.startsWith(start)) return;
      clearTimeout(timer);
      socket.off("data", onData).off("end", drop);
      if (start === HTTP2_PREFACE) {
        socket.pause().unshift(seen);
        this.serveHttp2InTurn(socket);
      } else {
        this.http1FastPath.adopt(socket.off("error", drop), seen);
      }
    };
    socket.on("data", onData).on("end", drop).on("error", drop);
  }
}
