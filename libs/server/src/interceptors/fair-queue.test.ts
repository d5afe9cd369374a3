import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { FairQueue } from "./fair-queue.ts";
import { Flow } from "./flow.ts";
import { OWN_SEATS, SEATS } from "./seats.ts";

test("callers that wait get equal seats, whatever their calls cost and however many they have queued", async () => {
  const queue = new FairQueue();
  const running = [];
  const callers = [1, 5, 128].map((seats) => ({ seats, flow: new Flow(), served: 0 }));
  for (const caller of callers) {
    const { seats, flow } = caller;
    const start = () => running.push(caller);
    for (let n = 0; n < 40_000 / seats + 1000 * seats; n++) queue.enqueue(flow, { seats, start });
  }
  for (let turn = 0; turn < 300; turn++) {
    await nextTurn();
    const beyondOwn = callers.reduce((sum, { flow }) => sum + Math.max(0, flow.seats - OWN_SEATS), 0);
    expect(beyondOwn).toBeLessThanOrEqual(SEATS - OWN_SEATS);
    for (const caller of running.splice(0)) {
      caller.served += caller.seats;
      queue.take(caller.flow, -caller.seats);
    }
  }
  const served = callers.map((caller) => caller.served);
  expect(Math.min(...served)).toBeGreaterThan(10_000);
  expect(Math.max(...served) - Math.min(...served)).toBeLessThanOrEqual(128 + OWN_SEATS);
});

test("a caller with little at work never waits, and one that has left the queue is skipped", async () => {
  const queue = new FairQueue();
  const [busy, quiet] = [new Flow(), new Flow()];
  expect([queue.tryTake(busy, SEATS), queue.tryTake(busy, 1)]).toEqual([true, false]);
  const started = [];
  const waiters = ["first", "gone", "last"].map((name) => ({ seats: 1, start: () => started.push(name) }));
  for (const waiter of waiters) queue.enqueue(busy, waiter);
  queue.remove(busy, waiters[1]);
  expect([queue.tryTake(quiet, OWN_SEATS), queue.tryTake(quiet, 1)]).toEqual([true, false]);
  await nextTurn();
  expect(started).toEqual([]);
  queue.take(busy, -SEATS);
  await nextTurn();
  expect(started).toEqual(["first", "last"]);
});

test("a caller that waits gets its own seats back, although another's large call is next", async () => {
  const queue = new FairQueue();
  const [busy, quiet] = [new Flow(), new Flow()];
  const started = [];
  queue.take(busy, SEATS);
  queue.enqueue(busy, { seats: 128, start: () => started.push("large") });
  queue.tryTake(quiet, 1);
  queue.enqueue(quiet, { seats: OWN_SEATS, start: () => started.push("small") });
  queue.take(quiet, -1);
  await nextTurn();
  expect(started).toEqual(["small"]);
});

test.each([3, 20, 200])(
  "a large call starts within a few turns beside %i callers that are always busy",
  async (count) => {
    const queue = new FairQueue();
    const running = [];
    const send = (flow) => queue.enqueue(flow, { seats: 1, start: () => running.push(flow) });
    for (let caller = 0; caller < count; caller++) {
      const flow = new Flow();
      for (let call = 0; call < 200; call++) send(flow);
    }
    let startedIn;
    for (let turn = 0; turn < 60; turn++) {
      if (turn === 40) queue.enqueue(new Flow(), { seats: SEATS / 2, start: () => (startedIn = turn - 40) });
      await nextTurn();
      for (const flow of running.splice(0)) {
        queue.take(flow, -1);
        send(flow);
      }
    }
    expect(startedIn).toBeLessThan(10);
  },
);

test("one caller's kinds of call take turns by cost, and the calls of each start in order", async () => {
  const [queue, flow, started] = [new FairQueue(), new Flow(), []];
  const [listing, read] = [{}, {}];
  queue.take(flow, SEATS);
  for (const name of ["list 1", "list 2", "list 3", "read 1", "read 2"]) {
    const [kind, seats] = name.startsWith("list") ? [listing, 128] : [read, 1];
    queue.enqueue(flow, { kind, seats, start: () => started.push(name) });
  }
  while (flow.length > 0) {
    queue.take(flow, -flow.seats);
    await nextTurn();
  }
  expect(started).toEqual(["list 1", "read 1", "read 2", "list 2", "list 3"]);
});
