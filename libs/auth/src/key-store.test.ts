import { connectTestRedis, eventually } from "@hexad/testing";
import { expect, test } from "vitest";
import { KeyStore } from "./key-store.ts";
import { randomHex } from "./secrets.ts";

const terms = { label: "", grants: [] };

async function everythingIn(redis) {
  const hashes = await redis.call((client) => client.keys(redis.key("*")));
  return JSON.stringify(await Promise.all(hashes.map((key) => redis.call((client) => client.hgetall(key)))));
}

test("each secret opens its own key, and none is stored", async () => {
  using redis = await connectTestRedis();
  const store = new KeyStore(redis);
  const [a, b] = [await store.create(randomHex(8), terms), await store.create(randomHex(8), terms)];
  const found = await Promise.all(
    [b.secret, "unknown", a.secret, b.secret, a.key.digest].map((secret) => store.authenticate(secret)),
  );
  expect(found.map((key) => key?.id)).toEqual([b.key.id, undefined, a.key.id, b.key.id, undefined]);
  expect(await everythingIn(redis)).toContain(a.key.id);
  expect(await everythingIn(redis)).not.toContain(a.secret);
});

test("rotation keeps one old secret, for its grace period", async () => {
  using redis = await connectTestRedis();
  const store = new KeyStore(redis);
  const works = (...issued) =>
    Promise.all(issued.map(async ({ secret }) => (await store.authenticate(secret)) !== undefined));
  const first = await store.create(randomHex(8), terms);
  const second = await store.rotate(first.key.id, 60_000);
  expect(await works(first, second)).toEqual([true, true]);
  const third = await store.rotate(first.key.id, 50);
  await eventually(async () => !(await store.authenticate(second.secret)));
  expect(await works(first, third)).toEqual([false, true]);
});

test("an ended key opens nothing, and a revoked one leaves nothing", async () => {
  using redis = await connectTestRedis();
  const store = new KeyStore(redis);
  const { key, secret } = await store.create(randomHex(8), { ...terms, until: Date.now() - 1 });
  expect(await store.authenticate(secret)).toBeUndefined();
  await store.rotate(key.id, 60_000);
  await store.revoke(key.id);
  expect(await everythingIn(redis)).toBe('[{"format":"1"}]');
  await expect(store.revoke(key.id)).rejects.toHaveReason("KEY_NOT_FOUND");
});

test("concurrent updates all count", async () => {
  using redis = await connectTestRedis();
  const store = new KeyStore(redis);
  const { key } = await store.create(randomHex(8), terms);
  const grants = ["a", "b", "c", "d", "e"];
  await Promise.all(
    grants.map((grant) => store.update(key.id, async (before) => ({ ...before, grants: [...before.grants, grant] }))),
  );
  expect((await store.list())[0].grants.sort()).toEqual(grants);
});

test("keys from a later release are neither read nor written", async () => {
  using redis = await connectTestRedis();
  const store = new KeyStore(redis);
  const { secret } = await store.create(randomHex(8), terms);
  await redis.call((client) => client.hset(redis.key("{keys}:meta"), "format", 2));
  for (const use of [() => store.authenticate(secret), () => store.list(), () => store.create(randomHex(8), terms)]) {
    await expect(use()).rejects.toHaveReason("FORMAT_TOO_NEW");
  }
});
