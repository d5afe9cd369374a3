import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { batched, sharedRead } from "./batch.ts";

test("the calls of one turn share a batch, and a third batch waits and grows", async () => {
  const sent = [];
  const double = batched(
    (inputs) => new Promise((resolve) => sent.push({ inputs, land: () => resolve(inputs.map((n) => 2 * n)) })),
  );
  const results = [double(1), double(2)];
  for (const n of [3, 4, 5]) {
    await nextTurn();
    results.push(double(n));
  }
  await nextTurn();
  expect(sent.map(({ inputs }) => inputs)).toEqual([[1, 2], [3]]);
  sent.forEach(({ land }) => land());
  await nextTurn();
  sent[2].land();
  expect([sent[2].inputs, await Promise.all(results)]).toEqual([
    [4, 5],
    [2, 4, 6, 8, 10],
  ]);
});

test("a failed batch fails its own calls and no others", async () => {
  const check = batched(async (inputs) => (inputs.includes("bad") ? Promise.reject(new Error("failed")) : inputs));
  for (let i = 0; i < 3; i++) {
    const outcomes = await Promise.allSettled([check("good"), check("bad")]);
    expect(outcomes.map(({ status }) => status)).toEqual(["rejected", "rejected"]);
  }
  expect(await check("good")).toBe("good");
});

test("nobody shares a read that began before they asked", async () => {
  let value = "old";
  const read = sharedRead(async () => {
    const seen = value;
    await nextTurn();
    await nextTurn();
    return seen;
  });
  const early = read();
  await nextTurn();
  value = "new";
  expect(await Promise.all([early, read()])).toEqual(["old", "new"]);
});
