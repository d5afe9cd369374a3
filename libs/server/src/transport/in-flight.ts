import type { Http2Session, ServerHttp2Stream } from "node:http2";
import { setTimeout as sleep } from "node:timers/promises";
import { clientTooSlow, type Exchange } from "@hexad/transcoder";
import { overloaded } from "../errors.ts";
import type { LoadShedder } from "../interceptors/load-shedder.ts";
import type { MemoryBudget } from "../interceptors/memory-budget.ts";
import type { MemoryMonitor } from "../observability/memory-monitor.ts";
import { adjustAllowances, noteCongestion, type Streams } from "./stream-allowance.ts";
import type { ServerRequest } from "../request.ts";

const SWEEP_INTERVAL_MS = 500;

/** A call that has taken longer is taken to wait for something. */
const SEATED_MS = 250;

/** How long a call may be queued before its connection is asked for fewer, and before it is refused. */
const BEHIND_MS = 100;
const MAX_QUEUED_MS = 15_000;

/** Reading an answer may take this many client timeouts, since answers are larger than requests. */
const READ_TIMEOUTS = 4;

/** How long a large answer may lie unread while others wait for its memory. */
const CONTENDED_READ_MS = 3000;

/** Refusals take memory too, until they are sent. Past this many, connections that bring more calls are closed. */
const MAX_UNSENT_REFUSALS = 10_000;

interface Stall {
  since: number;
  bytesWritten: number;
}

/**
 * Follows the requests in progress, and ends those whose clients stall: at once, if memory is about to run out. One
 * sweep costs less than a timer each.
 */
export class InFlight {
  /** In no order. Each knows its index, so that it leaves without a search. */
  private readonly requests: ServerRequest[] = [];
  private readonly stalls = new WeakMap<ServerRequest, Stall>();
  private readonly sweeper = setInterval(() => this.sweep(), SWEEP_INTERVAL_MS).unref();
  private draining = false;
  private readonly unsentRefusals = new Set<ServerRequest>();

  constructor(
    private readonly timeoutMs: number,
    private readonly replica: { memory: MemoryMonitor; loadShedder: LoadShedder },
    private readonly budget: MemoryBudget,
    private readonly onEnd: (request: ServerRequest) => void,
  ) {
    replica.loadShedder.onRefusal = (request) => {
      const session = request.exchange.stream?.session;
      if (!session) return;
      noteCongestion(session);
      // Later, since Node can loop for ever if a session is destroyed inside one of its own callbacks.
      if (this.unsentRefusals.add(request).size > MAX_UNSENT_REFUSALS) setImmediate(() => session.destroy());
    };
  }

  track(request: ServerRequest): void {
    const { exchange } = request;
    request.index = this.requests.push(request) - 1;
    if (this.draining) exchange.closeAfter?.();
    exchange.onClose = () => {
      exchange.onClose = undefined;
      const last = this.requests.pop() ?? request;
      if (last !== request) this.requests[(last.index = request.index)] = last;
      this.release(request);
      this.budget.releaseAll(request);
      this.onEnd(request);
      if (!exchange.stream && !exchange.hasArrived) this.limitLeftover(exchange);
    };
  }

  /** From now on, each HTTP/1.1 answer ends its connection, or a client that polls would come straight back here. */
  stopKeepingAlive(): void {
    this.draining = true;
    for (const { exchange } of this.requests) exchange.closeAfter?.();
  }

  /** Waits for the requests in progress to end, but not past the limit. */
  async drain(limitMs: number): Promise<void> {
    const giveUpAt = performance.now() + limitMs;
    while (this.requests.length > 0 && performance.now() < giveUpAt) await sleep(10);
    clearInterval(this.sweeper);
  }

  private release(request: ServerRequest): void {
    request.releaseSlot();
    this.unsentRefusals.delete(request);
  }

  /** Node reads and drops the body of a request that was answered early, for as long as the client trickles it. */
  private limitLeftover(exchange: Exchange): void {
    const { socket } = exchange;
    setTimeout(() => {
      if (!exchange.hasArrived) socket?.destroy();
    }, this.timeoutMs).unref();
  }

  private sweep(): void {
    const now = performance.now();
    const sessions = new Map<Http2Session, Streams>();
    for (const request of [...this.requests]) {
      const { exchange, slot } = request;
      const session = exchange.stream?.session;
      const slotMs = now - (slot?.since ?? now);
      if (session) {
        const streams = sessions.get(session) ?? { idle: 0, busy: 0, isBehind: false };
        streams[request.isIdle ? "idle" : "busy"]++;
        streams.isBehind ||= slot?.isQueued === true && slotMs > BEHIND_MS;
        sessions.set(session, streams);
      }
      if (!slot?.isQueued) {
        if (slotMs > SEATED_MS) slot?.leaveSeats();
        if (slotMs > SEATED_MS && request.method?.methodKind === "server_streaming") request.markIdle();
        this.endIfStalled(request, now);
      } else if (exchange.aborted) {
        request.releaseSlot();
      } else if (slotMs > MAX_QUEUED_MS) {
        this.replica.loadShedder.giveUpOn(request);
      }
    }
    adjustAllowances(sessions);
  }

  private endIfStalled(request: ServerRequest, now: number): void {
    const { exchange } = request;
    const { isCritical } = this.replica.memory;
    if (exchange.stream) endIfAnswered(exchange.stream);
    const sendingMs = now - (this.sendingSince(request) ?? now);
    const unreadMs = now - (this.unreadSince(request, now) ?? now);
    if (Math.max(sendingMs, unreadMs) < SWEEP_INTERVAL_MS) return;
    // Or a few slow clients could take every slot.
    this.release(request);
    if (sendingMs > this.timeoutMs || (sendingMs > 0 && isCritical)) {
      // First the chance to answer with an error, then the end.
      if (exchange.aborted) exchange.destroy();
      else exchange.abort(sendingMs > this.timeoutMs ? clientTooSlow() : overloaded());
    } else if (unreadMs > READ_TIMEOUTS * this.timeoutMs || isCritical) {
      exchange.destroy();
    } else if (unreadMs > CONTENDED_READ_MS && request.reservedBytes > 0 && this.budget.hasWaiters) {
      exchange.destroy();
    }
  }

  private sendingSince({ exchange, method, startedAt, queuedMs, waitingSince }: ServerRequest): number | undefined {
    if (exchange.hasArrived) return undefined;
    const streams = method?.methodKind === "client_streaming" || method?.methodKind === "bidi_streaming";
    return streams ? waitingSince : startedAt + queuedMs;
  }

  /** Since when output has been waiting for the client, with nothing new written. */
  private unreadSince(request: ServerRequest, now: number): number | undefined {
    const { hasEnded, needsDrain } = request.exchange;
    if (!hasEnded && !needsDrain) {
      this.stalls.delete(request);
      return undefined;
    }
    const { socket, stream } = request.exchange;
    const known = this.stalls.get(request);
    // An HTTP/2 stream shares its socket, on which other streams may be busy.
    const bytesWritten = stream ? 0 : (socket?.bytesWritten ?? 0);
    if (known === undefined) stream?.once("drain", () => this.stalls.delete(request));
    const stall = known && (hasEnded || known.bytesWritten === bytesWritten) ? known : { since: now, bytesWritten };
    this.stalls.set(request, stall);
    return stall.since;
  }
}

/** An HTTP/2 call that was refused half-way through its body would stay, with all that it holds, until it timed out. */
function endIfAnswered(stream: ServerHttp2Stream): void {
  if (!stream.writableFinished) return;
  const { localClose, remoteClose } = stream.state;
  if (localClose === 1 && remoteClose === 0) stream.destroy();
}
