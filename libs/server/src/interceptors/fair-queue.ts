/** How much work goes on at once. It keeps a turn of the event loop to some milliseconds, and still fills batches. */
export const SEATS = 256;

/** A caller may have so many seats whatever the others have, so a quiet one never waits. */
export const OWN_SEATS = 16;

export interface Waiter {
  readonly seats: number;
  /** One that has left is skipped when its turn comes. */
  readonly isQueued: boolean;
  /** Its seats have been taken for it. */
  start(): void;
  next?: Waiter;
}

/** One caller's part of a queue. */
export class Flow {
  seats = 0;
  deficit = 0;
  first: Waiter | undefined;
  last: Waiter | undefined;
}

/** Shares seats between callers by deficit round robin, so those who wait get equal seats and not equal calls. */
export class FairQueue {
  private taken = 0;
  /** In the order of their turns. */
  private readonly backlog = new Set<Flow>();
  private isDispatching = false;

  /** Takes the seats, unless that would overtake anyone who has a right to them. */
  tryTake(flow: Flow, seats: number): boolean {
    const isFree = this.backlog.size === 0 && this.taken + seats <= SEATS;
    if (!isFree && (flow.first !== undefined || flow.seats + seats > OWN_SEATS)) return false;
    this.take(flow, seats);
    return true;
  }

  /** Takes seats even if none is free, or with a negative number gives them back. */
  take(flow: Flow, seats: number): void {
    this.taken += seats;
    flow.seats += seats;
    if (seats < 0) this.dispatchSoon();
  }

  enqueue(flow: Flow, waiter: Waiter): void {
    if (flow.last) flow.last.next = waiter;
    else flow.first = waiter;
    flow.last = waiter;
    this.backlog.add(flow);
    this.dispatchSoon();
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
    // A flow that is added again is met again.
    for (const flow of this.backlog) {
      for (let waiter = flow.first; waiter; waiter = dropFirst(flow, waiter)) {
        if (!waiter.isQueued) continue;
        const { seats } = waiter;
        if (seats > flow.deficit) break;
        if (this.taken + seats > SEATS) return;
        flow.deficit -= seats;
        this.take(flow, seats);
        waiter.start();
      }
      this.backlog.delete(flow);
      if (flow.first === undefined) {
        [flow.last, flow.deficit] = [undefined, 0];
      } else {
        flow.deficit += OWN_SEATS;
        this.backlog.add(flow);
      }
    }
  }
}

/** Returns the new first. The link is cut, or a call that lasts would keep all later ones in memory. */
function dropFirst(flow: Flow, first: Waiter): Waiter | undefined {
  flow.first = first.next;
  first.next = undefined;
  return flow.first;
}
