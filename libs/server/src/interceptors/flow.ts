import { MAX_SEATS } from "./seats.ts";

export interface Waiter {
  readonly seats: number;
  /** The same object for calls that are alike. */
  readonly kind: object;
  /** It has left the queue, and its seats have been taken for it. */
  start(): void;
  previous?: Waiter;
  next?: Waiter;
}

/** A linked list, which any waiter can leave at once. */
interface Line {
  first: Waiter | undefined;
  last: Waiter | undefined;
  seatsThisTurn: number;
}

/** One caller's part of a queue. Its kinds of call take turns, so a small one does not wait for a burst of large ones. */
export class Flow {
  seats = 0;
  deficit = 0;
  length = 0;
  /** In the order of their turns. */
  private readonly lines = new Map<object, Line>();

  get first(): Waiter | undefined {
    return this.lines.values().next().value?.first;
  }

  add(waiter: Waiter): void {
    const line = this.lines.get(waiter.kind) ?? { first: undefined, last: undefined, seatsThisTurn: 0 };
    this.lines.set(waiter.kind, line);
    waiter.previous = line.last;
    if (line.last) line.last.next = waiter;
    else line.first = waiter;
    line.last = waiter;
    this.length++;
  }

  remove(waiter: Waiter): void {
    const { kind, previous, next } = waiter;
    const line = this.lines.get(kind);
    if (line === undefined) return;
    if (previous) previous.next = next;
    else line.first = next;
    if (next) next.previous = previous;
    else line.last = previous;
    waiter.previous = waiter.next = undefined;
    this.length--;
    // A kind's turn lasts for as many seats as the largest call takes.
    if (line.first && (line.seatsThisTurn += waiter.seats) < MAX_SEATS) return;
    line.seatsThisTurn = 0;
    this.lines.delete(kind);
    if (line.first) this.lines.set(kind, line);
  }
}
