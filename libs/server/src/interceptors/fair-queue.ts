import type { Flow, Waiter } from "./flow.ts";
import { OWN_SEATS, SEATS } from "./seats.ts";

/** Callers' own seats are not among these, or enough busy callers would leave none for a large call. */
const SHARED_SEATS = SEATS - OWN_SEATS;

/** Shares seats between callers by deficit round robin, so those who wait get equal seats and not equal calls. */
export class FairQueue {
  private sharedTaken = 0;
  /** In the order of their turns. */
  private readonly backlog = new Set<Flow>();
  private isDispatching = false;

  /** Takes the seats, unless that would overtake anyone who has a right to them. */
  tryTake(flow: Flow, seats: number): boolean {
    const isFree = this.backlog.size === 0 && this.hasRoom(flow, seats);
    if (!isFree && (flow.length > 0 || flow.seats + seats > OWN_SEATS)) return false;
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
    flow.add(waiter);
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
    flow.remove(waiter);
    if (flow.length > 0) return;
    flow.deficit = 0;
    this.backlog.delete(flow);
  }
}

/** How many of these further seats lie beyond the flow's own. */
function sharedPart(flow: Flow, seats: number): number {
  return Math.max(flow.seats + seats, OWN_SEATS) - Math.max(flow.seats, OWN_SEATS);
}
