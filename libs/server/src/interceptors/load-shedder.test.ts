import { Registry } from "prom-client";
import { expect, test } from "vitest";
import { LoadShedder } from "./load-shedder.ts";

function shedder() {
  const memory = { allowedBytes: 200e6, hasRoomFor: (bytes) => bytes < 100e6, isCritical: false };
  const [put, renew] = [{ method: {} }, { method: {} }];
  const intercept = new LoadShedder(2048, memory, new Registry()).interceptor({ essential: [renew.method] });
  const callerOf = (rpc) => {
    const { before } = intercept(rpc);
    return (address, parameters = []) => {
      const exchange = { method: "GET", sentBytes: 0, parameters };
      const request = { address, exchange, headers: {}, service: { name: "kv" }, answerBytes: 0, bodyBytes: 0 };
      try {
        void before(request);
        return request;
      } catch {
        return undefined;
      }
    };
  };
  return { put: callerOf(put), renew: callerOf(renew) };
}

test("when one caller has filled the queue, another's burst of renewals may still wait, up to a limit of its own", () => {
  const { put, renew } = shedder();
  while (put("flood"));
  const taken = Array.from({ length: 5000 }, () => renew("locks")).filter(Boolean).length;
  expect(taken).toBeGreaterThan(1000);
  expect(taken).toBeLessThan(2000);
});

test("a slow call's answer counts towards its caller's cost, though the call had given up its seats", () => {
  const { put } = shedder();
  const slow = put("caller");
  slow.slot.leaveSeats();
  slow.answerBytes = 1 << 20;
  slow.slot.release();
  expect(put("caller").slot.seats).toBe(33);
});

test("calls that wait for the memory budget do not count against the next one's room", () => {
  const { put } = shedder();
  for (let i = 0; i < 30; i++) {
    const { slot } = put("caller");
    expect(slot.isQueued).toBe(false);
    slot.charge(50e6);
    slot.leaveSeats();
  }
});

test.each([0, 100])(
  "after %i other kinds of call, a caller's listings do not raise the cost of its plain reads",
  (count) => {
    const { put: read } = shedder();
    const answer = (request, answerBytes) => Object.assign(request, { answerBytes }).slot.release();
    for (let n = 0; n < count; n++) answer(read("caller", [[`name${n}`]]), 100);
    answer(read("caller"), 100);
    answer(read("caller", [["recurse"], ["dc"]]), 8 << 20);
    expect([read("caller").slot.seats, read("caller", [["dc"], ["recurse"]]).slot.seats]).toEqual([1, 128]);
  },
);
