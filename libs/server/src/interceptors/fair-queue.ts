/** How much work one caller may have at once. It keeps a turn of the event loop to some milliseconds, and still fills batches. */
export const SEATS = 256;

/** A caller may have so many seats whatever the others have, so a quiet one never waits. */
export const OWN_SEATS = 16;

/** Callers' own seats are not among these, or enough busy callers would leave none for a large call. */
const SHARED_SEATS = SEATS - OWN_SEATS;

export interface Waiter {
  readonly seats: number;
  /** It has left the queue, and its seats have been taken for it. */
  start(): void;
  previous?: Waiter;
  next?: Waiter;
}

/** One caller's part of a queue. Its waiters are a linked list, which any of them can leave at once. */
export class Flow {
  seats = 0;
  deficit = 0;
  length = 0;
  first: Waiter | undefined;
  last: Waiter | undefined;
}

/** Shares seats between callers by deficit round robin, so those who wait get equal seats and not equal calls. */
export class FairQueue {
  private sharedTaken = 0;
  /** In the order of their turns. */
  private readonly backlog = new Set<Flow>();
  private isDispatching = false;

  /** Takes the seats, unless that would overtake anyone who has a right to them. */
  tryTake(flow: Flow, seats: number): boolean {
    const isFree = this.backlog.size === 0 && this.hasRoom(flow, seats);
    if (!isFree && (flow.first !== undefined || flow.seats + seats > OWN_SEATS)) return false;
    this.take(flow, seats);
    return true;
  }

  /** Takes seats even if none is free, or with a negative number gives them back. */
  take(flow: Flow, seats: number): void {
    this.sharedTaken += sharedPart(flow, seats);
    flow.seats += seats;
    if (seats < 0) this.dispatchSoon();
  }

  enqueue(flow: Flow, waiter: Waiter): void {
    waiter.previous = flow.last;
    if (flow.last) flow.last.next = waiter;
    else flow.first = waiter;
    flow.last = waiter;
    flow.length++;
    this.backlog.add(flow);
    this.dispatchSoon();
  }

  /** For a waiter that gives up. */
  remove(flow: Flow, waiter: Waiter): void {
    this.unlink(flow, waiter);
    this.dispatchSoon();
  }

  private hasRoom(flow: Flow, seats: number): boolean {
    return this.sharedTaken + sharedPart(flow, seats) <= SHARED_SEATS;
  }

  /** After the event loop has read what has arrived, or calls that end at once would keep it from ever doing so. */
  private dispatchSoon(): void {
    if (this.isDispatching || this.backlog.size === 0) return;
    this.isDispatching = true;
    setImmediate(() => {
      this.isDispatching = false;
      this.dispatch();
    });
  }

  private dispatch(): void {
    for (const flow of this.backlog) {
      while (flow.first && flow.seats + flow.first.seats <= OWN_SEATS) this.start(flow, flow.first);
    }
    // A flow that is added again is met again.
    for (const flow of this.backlog) {
      while (flow.first && flow.first.seats <= flow.deficit) {
        if (!this.hasRoom(flow, flow.first.seats)) return;
        this.start(flow, flow.first);
      }
      if (!this.backlog.delete(flow)) continue;
      flow.deficit += OWN_SEATS;
      this.backlog.add(flow);
    }
  }

  private start(flow: Flow, waiter: Waiter): void {
    // Its own seats count too, or small calls would get more than their share.
    flow.deficit -= waiter.seats;
    this.unlink(flow, waiter);
    this.take(flow, waiter.seats);
    waiter.start();
  }

  private unlink(flow: Flow, waiter: Waiter): void {
    const { previous, next } = waiter;
    if (previous) previous.next = next;
    else flow.first = next;
    if (next) next.previous = previous;
    else flow.last = previous;
    waiter.previous = waiter.next = undefined;
    if (--flow.length > 0) return;
    flow.deficit = 0;
    this.backlog.delete(flow);
  }
}

/** How many of these further seats lie beyond the flow's own. */
function sharedPart(flow: Flow, seats: number): number {
  return Math.max(flow.seats + seats, OWN_SEATS) - Math.max(flow.seats, OWN_SEATS);
}
