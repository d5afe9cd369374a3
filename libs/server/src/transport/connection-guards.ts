import type { IncomingMessage, ServerResponse } from "node:http";
import type { Http2Session } from "node:http2";
import type { Socket } from "node:net";

export interface ConnectionTimes {
  /** How long a client may take to send its headers, or stay silent on a new connection. */
  timeoutMs: number;
  keepAliveMs: number;
  maxAgeMs: number | undefined;
}

const MAX_PIPELINED_REQUESTS = 100;

type Http1Handler = (request: IncomingMessage, response: ServerResponse) => void;

/**
 * Starts a pipelined HTTP/1.1 request only when it is its turn to answer. Node would start it at once, hold its answer
 * in memory, and never say that it had ended if the client left first.
 */
export function oneAtATime(handler: Http1Handler): Http1Handler {
  const waiting = new WeakMap<Socket, number>();
  return (request, response) => {
    const { socket } = request;
    if (response.socket) {
      handler(request, response);
      return;
    }
    const ahead = waiting.get(socket) ?? 0;
    if (ahead === MAX_PIPELINED_REQUESTS) socket.destroy();
    waiting.set(socket, ahead + 1);
    // On the next tick, since Node is still handing the socket over.
    response.once("socket", () =>
      process.nextTick(() => {
        waiting.set(socket, (waiting.get(socket) ?? 1) - 1);
        if (!socket.destroyed) handler(request, response);
      }),
    );
  };
}

/**
 * Sends GOAWAY, so that the client looks the service up again and finds new replicas. Calls in progress go on for as
 * long as they take. The age varies by a tenth, or connections made together would all come back together.
 */
export function limitAge(session: Http2Session, ageMs: number): void {
  const timer = setTimeout(() => session.close(), ageMs * (0.9 + Math.random() / 5)).unref();
  session.once("close", () => clearTimeout(timer));
}

/**
 * Ends an HTTP/2 session whose client does not answer a ping in time. That covers one that has vanished, one that never
 * finished its greeting, and one that stalls inside a request's headers, during which it may send nothing else.
 */
export function requirePongs(session: Http2Session, timeoutMs: number): void {
  let answered = true;
  function check(): void {
    if (session.destroyed) return;
    if (!answered) {
      session.destroy();
      return;
    }
    answered = false;
    session.ping((error) => (answered = error === null || session.closed));
  }
  // After pending input has been read, so that a pause of our own is not blamed on the client.
  const timer = setInterval(() => setImmediate(check), timeoutMs).unref();
  session.once("close", () => clearInterval(timer));
}
