import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { defineScript } from "@hexad/redis";
import { connectTestRedis, LocalRedis, testRedisEnv } from "@hexad/testing";
import { expect, test } from "vitest";
import { acquireLease, fenceLua, withLease } from "./lease.ts";

const LOCK = { name: "job", tag: "data", ttlMs: 30_000, waitMs: 0 };
const fencedWrite = defineScript(
  fenceLua,
  "return holds_lease(KEYS[1], ARGV[1]) and redis.call('SET', KEYS[2], ARGV[1])",
);
const write = (redis, lease) => redis.run(fencedWrite, [lease.key, redis.key("{data}:value")], [lease.token]);

test("competing holders take turns, with rising tokens", async () => {
  const env = testRedisEnv();
  const history = [];
  await Promise.all(
    Array.from({ length: 5 }, async () => {
      using redis = await connectTestRedis(env);
      for (let turn = 0; turn < 4; turn++) {
        await withLease(redis, { ...LOCK, waitMs: 30_000 }, async ({ token }) => {
          history.push(token);
          await sleep(5);
          history.push(token);
        });
      }
    }),
  );
  expect(new Set(history).size).toBe(20);
  expect(history).toEqual(history.toSorted((a, b) => a - b));
});

test("a lease is renewed past its time to live", async () => {
  using redis = await connectTestRedis();
  const lease = await acquireLease(redis, { ...LOCK, ttlMs: 1500 });
  await expect(acquireLease(redis, { ...LOCK, waitMs: 2500 })).rejects.toHaveReason("LOCK_BUSY");
  expect(await write(redis, lease)).toBe("OK");
  await lease.release();
});

test("a holder whose lease ran out can neither write, renew, nor release the next holder's lock", async () => {
  using redis = await connectTestRedis();
  const stale = await acquireLease(redis, LOCK);
  await redis.call((client) => client.pexpire(stale.key, 1));
  const next = await acquireLease(redis, { ...LOCK, waitMs: 10_000 });

  expect(await write(redis, stale)).toBeNull();
  await expect(stale.confirm()).rejects.toHaveReason("LEASE_EXPIRED");
  expect(stale.signal.aborted).toBe(true);
  await stale.release();
  expect(await write(redis, next)).toBe("OK");
  await next.release();
});

test("a holder that is cut off gives up, and tokens rise even after Redis lost its data", async () => {
  await using server = await LocalRedis.start();
  const env = { HEXAD_REDIS_URL: server.url, HEXAD_REDIS_PREFIX: "test" };
  using before = await connectTestRedis(env);
  const lost = await acquireLease(before, { ...LOCK, ttlMs: 500 });
  const aborted = once(lost.signal, "abort");
  await server.kill();
  await aborted;

  await server.restart();
  using after = await connectTestRedis(env);
  expect(await withLease(after, LOCK, async ({ token }) => BigInt(token))).toBeGreaterThan(BigInt(lost.token));
});

test("a holder can confirm its lease across a short outage", async () => {
  await using server = await LocalRedis.start({ durable: true });
  using redis = await connectTestRedis({ HEXAD_REDIS_URL: server.url, HEXAD_REDIS_PREFIX: "test" });
  const lease = await acquireLease(redis, LOCK);
  await server.kill();
  await Promise.all([lease.confirm(), server.restart()]);
  expect(await write(redis, lease)).toBe("OK");
  await lease.release();
});

test("a failure releases the lock, and a waiter can give up", async () => {
  using redis = await connectTestRedis();
  const failing = withLease(redis, LOCK, async () => {
    const giveUp = new AbortController();
    await acquireLease(redis, {
      ...LOCK,
      waitMs: 30_000,
      signal: giveUp.signal,
      onWait: () => giveUp.abort(new Error("gave up")),
    });
  });
  await expect(failing).rejects.toThrow("gave up");
  expect(await withLease(redis, LOCK, (lease) => write(redis, lease))).toBe("OK");
});
