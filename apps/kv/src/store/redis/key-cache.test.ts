import { connectTestRedis } from "@hexad/testing";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { DEFAULT_SCOPE } from "../../domain/scope.ts";
import { EntryReader } from "./entry-reader.ts";
import { EntryWriter } from "./entry-writer.ts";
import { KeyCache } from "./key-cache.ts";
import { addressOf, storageKeyOf } from "../storage-keys.ts";
import { datacenterKeys } from "./layout.ts";

const MAX_BYTES = 20_000;
const [A, B, C] = ["a", "b", "é"].map((key) => storageKeyOf(DEFAULT_SCOPE, key));

function storeOn(redis, maxBytes?) {
  const reader = new EntryReader(redis, "dc1");
  const writer = new EntryWriter(redis, "dc1", () => undefined, 100);
  const set = (storageKey, text) => writer.write({ verb: "set", ...addressOf(storageKey), value: Buffer.from(text) });
  // One sweep marks what the next one drops.
  const reap = () => writer.sweep(0).then(() => writer.sweep(0));
  return { reader, writer, set, reap, cache: new KeyCache(reader, maxBytes) };
}

test("it answers as plain reads do, through writes, reaping, ACL changes and lost writes", async () => {
  using redis = await connectTestRedis();
  const { reader, writer, set, reap, cache } = storeOn(redis, MAX_BYTES);
  const [aclState, ...others] = datacenterKeys(redis, "dc1");
  const keys = others.filter((key) => key.includes(":dc:"));
  const dump = () => redis.call((client) => Promise.all(keys.map((key) => client.dumpBuffer(key))));
  let saved = await dump();
  const events = {
    nothing: () => undefined,
    set: (storageKey, size) => set(storageKey, "x".repeat(size)),
    delete: (storageKey) => writer.write({ verb: "delete", ...addressOf(storageKey) }),
    reap,
    changeAcls: () => redis.call((client) => client.hincrby(aclState, "epoch", 2)),
    save: async () => (saved = await dump()),
    fallBack: () =>
      redis.call((client) =>
        Promise.all(keys.map((key, i) => (saved[i] ? client.restore(key, 0, saved[i], "REPLACE") : client.del(key)))),
      ),
  };
  const storageKey = fc.constantFrom(A, B, C);
  const steps = fc.tuple(fc.constantFrom(...Object.keys(events)), storageKey, fc.constantFrom(0, 1, 2, 3000, 9000));
  for (const [[event, target, size], asked] of fc.sample(
    fc.tuple(steps, fc.array(storageKey, { maxLength: 4 })),
    600,
  )) {
    await events[event](target, size);
    const answers = await Promise.all(asked.map((key) => cache.read(key)));
    const { revision, rows } = await reader.keys(asked);
    expect(answers).toEqual(rows.map((row) => ({ revision, row })));
    expect(cache.bytes).toBeLessThanOrEqual(MAX_BYTES);
  }
});

test("an unchanged store does not send a row again", async () => {
  using redis = await connectTestRedis();
  const { set, cache } = storeOn(redis);
  await set(A, "1");
  const { row } = await cache.read(A);
  expect((await cache.read(A)).row).toBe(row);
});

test("a quiet store is read without a script, also once its ACLs have changed", async () => {
  using redis = await connectTestRedis();
  const { reader, set, cache } = storeOn(redis);
  await set(A, "1");
  await cache.read(A);
  await redis.call((client) => client.hincrby(datacenterKeys(redis, "dc1")[0], "epoch", 2));
  await cache.read(A);
  const settled = await cache.read(A);
  const scripts = vi.spyOn(reader, "keys");
  expect([await cache.read(A), scripts.mock.calls]).toEqual([settled, []]);
});

test("a deletion that was reaped is forgotten, though another key's read was the first to learn of it", async () => {
  using redis = await connectTestRedis();
  const { writer, set, reap, cache } = storeOn(redis);
  await set(A, "1");
  await writer.write({ verb: "delete", ...addressOf(A) });
  expect((await cache.read(A)).row.index).toBeGreaterThan(1);
  await reap();
  await cache.read(B);
  expect((await cache.read(A)).row.index).toBe(0);
});

test("an answer that is overtaken leaves no old row for later reads", async () => {
  using redis = await connectTestRedis();
  const { reader, set, cache } = storeOn(redis);
  await set(A, "old");
  const keys = reader.keys.bind(reader);
  vi.spyOn(reader, "keys").mockImplementationOnce(async (...args) => {
    const answer = await keys(...args);
    await set(A, "new");
    await cache.read(B);
    return answer;
  });
  const valueOfA = async () => String((await cache.read(A)).row.entry.value);
  expect([await valueOfA(), await valueOfA()]).toEqual(["old", "new"]);
});

test("a confirmation that was asked for ahead serves only the reads that had arrived by then", async () => {
  using redis = await connectTestRedis();
  const { set, cache } = storeOn(redis);
  const asking = vi.spyOn(redis, "readHashes");
  const valueSince = async (since) => String((await cache.read(A, since)).row.entry.value);
  async function askAheadAndWrite(value) {
    for (let reads = 0; reads < 3; reads++) await cache.read(A);
    const arrival = performance.now();
    asking.mockClear();
    cache.expectRead();
    await asking.mock.results[0].value;
    await set(A, value);
    return arrival;
  }
  await set(A, "0");

  expect([await valueSince(await askAheadAndWrite("1")), asking.mock.calls.length]).toEqual(["0", 1]);
  await askAheadAndWrite("2");
  expect(await valueSince(performance.now())).toBe("2");
  await askAheadAndWrite("3");
  expect(await valueSince(undefined)).toBe("3");
  const early = await askAheadAndWrite("4");
  expect(await Promise.all([valueSince(performance.now()), valueSince(early)])).toEqual(["4", "4"]);
});
