import { connectTestRedis } from "@hexad/testing";
import { expect, test } from "vitest";
import { fieldOf, redisKey } from "./keys.ts";
import { RedisTpuStore } from "./redis-tpu-store.ts";

const operation = (id, done = false) => ({ kind: "operations", name: `projects/p/locations/a/operations/${id}`, done });

function storeOn(redis) {
  const [reader, writer] = [new RedisTpuStore(redis), new RedisTpuStore(redis)];
  return {
    reader,
    put: (record) => writer.transact((tx) => tx.get(record.kind, record.name).then(() => tx.add(record))),
    list: () => reader.list("operations", { project: "p", location: "a" }, { size: 1 }, Infinity),
  };
}

test("a page keeps its array until one of its own records changes", async () => {
  using redis = await connectTestRedis();
  const { put, list } = storeOn(redis);
  await put(operation("a"));
  const { items } = await list();
  expect((await list()).items).toBe(items);
  await put(operation("b"));
  expect([(await list()).items === items, (await list()).more]).toEqual([true, true]);
  await put(operation("a", true));
  expect((await list()).items).toEqual([operation("a", true)]);
});

test("the commits of the first release, which leave the revision alone, show at once", async () => {
  using redis = await connectTestRedis();
  const { put, list } = storeOn(redis);
  await put(operation("a"));
  await list();
  for (const record of [operation("a", true), operation("a", false)]) {
    const field = fieldOf(record.kind, record.name);
    await redis.call((client) => client.hset(redisKey(redis, "meta"), "format", 1));
    await redis.call((client) => client.hset(redisKey(redis, "records"), field, JSON.stringify(record)));
    expect((await list()).items).toEqual([record]);
  }
});

test("lists of different parents share no page, though it starts after the same name", async () => {
  using redis = await connectTestRedis();
  const { reader, put } = storeOn(redis);
  const elsewhere = (project, location) => ({
    ...operation("c"),
    name: `projects/${project}/locations/${location}/operations/c`,
  });
  const records = [operation("a"), operation("b"), elsewhere("p", "b"), elsewhere("q", "a")];
  for (const record of records) await put(record);
  for (const [project, location, end] of [
    ["-", "-", 4],
    ["p", "a", 2],
    ["p", "-", 3],
    ["-", "-", 4],
  ]) {
    const page = await reader.list("operations", { project, location }, { after: records[0].name, size: 9 }, Infinity);
    expect(page.items).toEqual(records.slice(1, end));
  }
});
