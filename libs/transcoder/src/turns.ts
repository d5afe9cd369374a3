import { setImmediate as nextTurn } from "node:timers/promises";

let last: Promise<unknown> = Promise.resolve();

/** Of all the answers that are made in parts, one gets a part in each turn of the event loop. */
export function takeTurn(): Promise<unknown> {
  return (last = last.then(() => nextTurn()));
}
