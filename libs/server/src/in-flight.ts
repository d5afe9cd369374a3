import type { IncomingMessage, ServerResponse } from "node:http";
import type { Http2Session } from "node:http2";
import { setTimeout as sleep } from "node:timers/promises";
import { clientTooSlow, type NodeRequest } from "@hexad/transcoder";
import { overloaded } from "./errors.ts";
import type { MemoryWatch } from "./memory-watch.ts";
import { allowForWaiting } from "./stream-allowance.ts";
import type { Visit } from "./visit.ts";

const SWEEP_INTERVAL_MS = 500;

/** Reading an answer may take this many client timeouts, since answers are larger than requests. */
const READ_PATIENCE = 4;

interface Stall {
  since: number;
  bytesWritten: number;
}

/**
 * Follows the requests in progress, and ends those whose clients stall: at once, if memory is about to run out. One
 * sweep costs less than a timer each.
 */
export class InFlight {
  /** In no order. Each knows its place, so that it leaves without a search. */
  private readonly visits: Visit[] = [];
  private readonly stalls = new WeakMap<Visit, Stall>();
  private readonly sweeper = setInterval(() => this.sweep(), SWEEP_INTERVAL_MS).unref();
  private draining = false;

  constructor(
    private readonly timeoutMs: number,
    private readonly memory: MemoryWatch,
    private readonly onEnd: (visit: Visit) => void,
  ) {}

  track(visit: Visit): Visit {
    const { request } = visit.exchange;
    visit.place = this.visits.push(visit) - 1;
    if (this.draining) closeAfter(visit);
    visit.exchange.onClose = () => {
      visit.exchange.onClose = undefined;
      const last = this.visits.pop() ?? visit;
      if (last !== visit) this.visits[(last.place = visit.place)] = last;
      visit.givePlaceBack();
      this.onEnd(visit);
      if (request.httpVersionMajor === 1 && !request.complete) this.limitLeftover(request as IncomingMessage);
    };
    return visit;
  }

  /** From now on, each HTTP/1.1 answer ends its connection. */
  stopKeepingAlive(): void {
    this.draining = true;
    for (const visit of [...this.visits]) closeAfter(visit);
  }

  /** Waits for the requests in progress to end, but not past the limit. */
  async drain(limitMs: number): Promise<void> {
    const giveUpAt = performance.now() + limitMs;
    while (this.visits.length > 0 && performance.now() < giveUpAt) await sleep(10);
    clearInterval(this.sweeper);
  }

  /** Node reads and drops the body of a request that was answered early, for as long as the client trickles it. */
  private limitLeftover(request: IncomingMessage): void {
    const { socket } = request;
    setTimeout(() => {
      if (!request.complete) socket.destroy();
    }, this.timeoutMs).unref();
  }

  private sweep(): void {
    const now = performance.now();
    const { isCritical } = this.memory;
    const waiting = new Map<Http2Session, number>();
    for (const visit of [...this.visits]) {
      const { exchange } = visit;
      endIfAnswered(exchange.request);
      const session = visit.waits && "stream" in exchange.request ? exchange.request.stream.session : undefined;
      if (session) waiting.set(session, (waiting.get(session) ?? 0) + 1);
      const sendingMs = now - (this.sendingSince(visit) ?? now);
      const unreadMs = now - (this.unreadSince(visit, now) ?? now);
      if (Math.max(sendingMs, unreadMs) < SWEEP_INTERVAL_MS) continue;
      // Or a few slow clients could take every place.
      visit.givePlaceBack();
      if (sendingMs > this.timeoutMs || (sendingMs > 0 && isCritical)) {
        // First the chance to answer with an error, then the end.
        if (exchange.aborted) exchange.destroy();
        else exchange.abort(sendingMs > this.timeoutMs ? clientTooSlow() : overloaded());
      } else if (unreadMs > READ_PATIENCE * this.timeoutMs || isCritical) {
        exchange.destroy();
      }
    }
    waiting.forEach((count, session) => allowForWaiting(session, count));
  }

  private sendingSince({ exchange, method, startedAt, waitingSince }: Visit): number | undefined {
    if (hasArrived(exchange.request)) return undefined;
    const streams = method?.methodKind === "client_streaming" || method?.methodKind === "bidi_streaming";
    return streams ? waitingSince : startedAt;
  }

  /** Since when output has been waiting for the client, with nothing new written. */
  private unreadSince(visit: Visit, now: number): number | undefined {
    const { request, response } = visit.exchange;
    const output = "stream" in request ? request.stream : (response as ServerResponse);
    if (!output.writableEnded && !output.writableNeedDrain) {
      this.stalls.delete(visit);
      return undefined;
    }
    const { bytesWritten } = request.socket;
    const known = this.stalls.get(visit);
    const stall =
      known && (output.writableEnded || known.bytesWritten === bytesWritten) ? known : { since: now, bytesWritten };
    this.stalls.set(visit, stall);
    return stall.since;
  }
}

/** On a kept connection, a client that polls would come straight back to the server that is going away. */
function closeAfter({ exchange: { request, response } }: Visit): void {
  if (request.httpVersionMajor === 1) (response as ServerResponse).shouldKeepAlive = false;
}

/** An HTTP/2 call that was refused half-way through its body would stay, with all that it holds, until it timed out. */
function endIfAnswered(request: NodeRequest): void {
  if (!("stream" in request) || !request.stream.writableFinished) return;
  const { localClose, remoteClose } = request.stream.state;
  if (localClose === 1 && remoteClose === 0) request.stream.destroy();
}

function hasArrived(request: NodeRequest): boolean {
  return "stream" in request ? request.stream.state.remoteClose !== 0 : request.complete;
}
