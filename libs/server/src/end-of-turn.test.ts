import { expect, test } from "vitest";
import { endOfTurn } from "./end-of-turn.ts";

test("a burst of requests that only wait is never at work all at once, and so is not shed", async () => {
  let [working, most] = [0, 0];
  async function request() {
    await endOfTurn();
    most = Math.max(most, ++working);
    await Promise.resolve();
    working--;
  }
  await Promise.all(Array.from({ length: 10_000 }, request));
  expect(most).toBe(128);
});
