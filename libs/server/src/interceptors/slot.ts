import type { RequestSlot, ServerRequest } from "../request.ts";
import type { Caller, CallSizes, Callers } from "./callers.ts";
import type { FairQueue } from "./fair-queue.ts";
import type { Flow, Waiter } from "./flow.ts";
import { MIN_BUDGETED_BYTES } from "./memory-budget.ts";
import { HTTP2_SEATS, OWN_SEATS, seatsFor } from "./seats.ts";

/** A body is held as it came, joined and decoded. An answer is held as it was read, and encoded. */
const COPIES = 3;
const MAX_COUNTED_BYTES = 4 << 20;

/** A call that waits holds its objects, and as much of its body as a socket or an HTTP/2 stream takes unasked. */
const QUEUED_CALL_BYTES = 3 << 10;
const MAX_UNREAD_BODY_BYTES = 64 << 10;

/** What all the calls of a replica hold. */
export interface Load {
  working: number;
  /** What the bodies and answers of admitted calls will take, since they come after the decision. */
  reservedBytes: number;
  queued: number;
  queuedBytes: number;
}

/** Whose call it is, and in which class. */
export interface Place {
  load: Load;
  queue: FairQueue;
  flow: Flow;
  caller: Caller;
  sizes: CallSizes;
  /** Present while the caller is known only by its address. */
  callers: Callers | undefined;
}

/** One call's place in a replica: first perhaps in the queue, then at work, until it ends or says that it only waits. */
export class Slot implements RequestSlot, Waiter {
  isQueued = false;
  /** When it began to wait, and then when it began to work. */
  since: number;
  previous: Waiter | undefined = undefined;
  next: Waiter | undefined = undefined;
  private isWorking = false;
  private heldSeats = 0;
  private heldBytes = 0;
  private chargedBytes = 0;
  private refusalAtStart: (() => Error | undefined) | undefined = undefined;
  private settle: ((refusal?: Error) => void) | undefined = undefined;

  constructor(
    private readonly request: ServerRequest,
    private readonly place: Place,
    private readonly bodyBytes: number,
  ) {
    this.since = request.startedAt;
  }

  get kind(): object {
    return this.place.sizes;
  }

  /** A caller's first calls of a kind may be of any size, so only a few of them start together. */
  get seats(): number {
    const { bytes } = this.place.sizes;
    const least = bytes === undefined ? OWN_SEATS : this.request.exchange.stream ? HTTP2_SEATS : 1;
    return Math.max(seatsFor(Math.max(this.bodyBytes, bytes ?? 0)), least);
  }

  get expectedBytes(): number {
    return COPIES * Math.ceil(Math.min(Math.max(this.bodyBytes, this.place.sizes.bytes ?? 0), MAX_COUNTED_BYTES));
  }

  get bytesWhileQueued(): number {
    const { exchange, headers } = this.request;
    // gRPC does not say how long its message is.
    const isUnknown = exchange.method !== "GET" && headers["content-length"] === undefined;
    const bodyBytes = isUnknown ? (this.place.sizes.bytes ?? 0) : this.bodyBytes;
    return QUEUED_CALL_BYTES + Math.ceil(Math.min(bodyBytes, MAX_UNREAD_BODY_BYTES));
  }

  /** Resolves when it is the call's turn, unless the replica has no room for it by then. */
  wait(refusalAtStart: () => Error | undefined): Promise<void> {
    const { load, queue, flow } = this.place;
    this.refusalAtStart = refusalAtStart;
    this.isQueued = true;
    load.queued++;
    load.queuedBytes += this.heldBytes = this.bytesWhileQueued;
    queue.enqueue(flow, this);
    return new Promise((resolve, reject) => (this.settle = (refusal) => (refusal ? reject(refusal) : resolve())));
  }

  /** For when the queue has taken its seats. */
  start(): void {
    const { load, caller, queue, flow } = this.place;
    if (this.isQueued) {
      this.since = performance.now();
      this.request.queuedMs = Math.round(this.since - this.request.startedAt);
      const refusal = this.refusalAtStart?.();
      this.endWait(refusal);
      if (refusal) {
        queue.take(flow, -this.seats);
        return;
      }
    }
    this.isWorking = true;
    this.heldSeats = this.seats;
    caller.working++;
    load.working++;
    load.reservedBytes += this.heldBytes = this.expectedBytes;
  }

  /** Ends the wait before its turn has come. */
  leaveQueue(refusal: Error): void {
    this.place.queue.remove(this.place.flow, this);
    this.endWait(refusal);
  }

  private endWait(refusal: Error | undefined): void {
    const { load } = this.place;
    this.isQueued = false;
    load.queued--;
    load.queuedBytes -= this.heldBytes;
    this.settle?.(refusal);
  }

  /** For a call that turns out to be large. */
  charge(bytes: number): void {
    const { load, queue, flow } = this.place;
    this.chargedBytes = bytes;
    // The memory budget counts its answer from here on, and a call that waits for that holds nothing yet.
    if (bytes >= MIN_BUDGETED_BYTES) {
      const answerBytes = Math.max(0, this.heldBytes - COPIES * this.bodyBytes);
      load.reservedBytes -= answerBytes;
      this.heldBytes -= answerBytes;
    }
    const more = seatsFor(bytes) - this.heldSeats;
    if (more <= 0 || this.heldSeats === 0) return;
    queue.take(flow, more);
    this.heldSeats += more;
  }

  /** For a call that takes long. It mostly waits for something, and others can work meanwhile. */
  leaveSeats(): void {
    if (this.heldSeats === 0) return;
    if (this.place.sizes.bytes === undefined) this.recordSize(false);
    this.freeSeats();
  }

  release(): void {
    const { aborted } = this.request.exchange;
    if (this.isQueued) this.leaveQueue(aborted ?? new Error("a call ended while it was queued"));
    if (!this.isWorking) return;
    const { load, caller } = this.place;
    this.recordSize(aborted === undefined);
    this.freeSeats();
    this.isWorking = false;
    caller.working--;
    load.working--;
    load.reservedBytes -= this.heldBytes;
  }

  /** What the call reserved stands in for an answer that is not out yet, or never was. */
  private recordSize(isAnswered: boolean): void {
    const { request } = this;
    const answerBytes = Math.max(request.answerBytes, request.exchange.sentBytes, isAnswered ? 0 : this.chargedBytes);
    this.place.sizes.observe(Math.min((this.bodyBytes || request.bodyBytes) + answerBytes, MAX_COUNTED_BYTES));
  }

  private freeSeats(): void {
    const { queue, flow, callers } = this.place;
    callers?.learn(this.request);
    queue.take(flow, -this.heldSeats);
    this.heldSeats = 0;
  }
}
