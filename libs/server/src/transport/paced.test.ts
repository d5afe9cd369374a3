import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { paced } from "./paced.ts";

test("each turn takes the next few items, also those that came meanwhile", async () => {
  const done = [];
  const add = paced(2, (item) => done.push(item));
  const turns = [];
  for (const items of [[1, 2, 3, 4, 5], [6, 7], [], [], [], [8]]) {
    items.forEach(add);
    await nextTurn();
    turns.push(done.splice(0));
  }
  expect(turns).toEqual([[1, 2], [3, 4], [5, 6], [7], [], [8]]);
});
