import { setTimeout as sleep } from "node:timers/promises";
import { connectTestRedis } from "@hexad/testing";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createRateLimiter, pace } from "./limiter.ts";

const admitted = async (attempts) =>
  (await Promise.allSettled(attempts)).filter(({ status }) => status === "fulfilled").length;

test("a burst is a second's worth, and subjects do not share it", async () => {
  using redis = await connectTestRedis();
  const limiter = createRateLimiter(redis);
  const burst = (subject, rpm) => admitted(Array.from({ length: 50 }, () => limiter.admit(subject, rpm)));
  expect(await Promise.all([burst("slow", 10), burst("{fast}", 600), burst("faster", 6000)])).toEqual([1, 10, 50]);
});

test("a refusal says how long to wait, costs nothing, and the wait is enough", async () => {
  using redis = await connectTestRedis();
  const limiter = createRateLimiter(redis);
  const [, ...refusals] = await Promise.allSettled(Array.from({ length: 20 }, () => limiter.admit("key", 40)));
  expect(refusals.map(({ reason }) => reason.metadata.get("retry-after"))).toEqual(Array(19).fill("2"));
  expect(refusals[0].reason).toHaveReason("RATE_LIMITED");
  await sleep(2000);
  await expect(limiter.admit("key", 40)).resolves.toBeUndefined();
});

test("no 60 seconds hold more than the limit, and few less", () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 600_000 }), (rpm) => {
      const [intervalMicros, burst] = pace(rpm);
      const mostInAMinute = burst + Math.ceil(60e6 / intervalMicros) - 1;
      expect(mostInAMinute).toBeLessThanOrEqual(rpm);
      expect(mostInAMinute).toBeGreaterThanOrEqual(0.99 * rpm);
    }),
  );
});

test("a limit that is raised applies at once", async () => {
  using redis = await connectTestRedis();
  const limiter = createRateLimiter(redis);
  await limiter.admit("key", 1);
  await expect(limiter.admit("key", 60_000)).resolves.toBeUndefined();
});
