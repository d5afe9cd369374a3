import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { addRedisUser, LocalRedis, repositoryRoot } from "@hexad/testing";
import { shared } from "@hexad/testing/vitest";
import { expect, test } from "vitest";
import { backupAclRule, serviceAclRule } from "./acl.ts";
import { Redis } from "./connection.ts";
import { inspectRedis } from "./inspect.ts";
import { defineScript } from "./script.ts";

const server = shared(() => LocalRedis.start());
const SOUND = { appendonly: "yes", appendfsync: "always", maxmemory: "0", "maxmemory-policy": "noeviction" };

test.each([
  [{}, []],
  [{ "maxmemory-policy": "allkeys-lfu" }, ["fatal evicts"]],
  [{ "maxmemory-policy": "volatile-lru" }, []],
  [{ "maxmemory-policy": "volatile-lru", maxmemory: "1gb" }, ["warning evicts_locks"]],
  [{ appendfsync: "everysec" }, ["advice not_synced"]],
  [{ appendonly: "no" }, ["warning not_persistent"]],
])("a Redis with %j has the problems %j", async (settings, expected) => {
  const local = await server();
  await local.command("CONFIG", "SET", ...Object.entries({ ...SOUND, ...settings }).flat());
  using redis = await Redis.connect({ url: local.url, prefix: "" });
  expect((await inspectRedis(redis, { readConfig: true })).map(({ severity, id }) => `${severity} ${id}`)).toEqual(
    expected,
  );
});

test("a service's user can inspect Redis and use its own keys, and learns nothing of the others", async () => {
  const local = await server();
  await local.command("CONFIG", "SET", ...Object.entries(SOUND).flat());
  const url = await addRedisUser({ url: local.url, nodes: [local] }, "kv", serviceAclRule("hexad:kv:"));
  using redis = await Redis.connect({ url, prefix: "hexad:kv:" });
  expect(await inspectRedis(redis, { readConfig: true })).toEqual([]);
  expect(await redis.call((client) => client.incr(redis.key("n")))).toBe(1);

  const forbidden =
    "GET hexad:flows:n,SCAN 0,KEYS *,RANDOMKEY,FLUSHALL,SCRIPT FLUSH,FUNCTION FLUSH,CLIENT LIST,CLIENT TRACKING OFF,CONFIG GET *";
  for (const line of forbidden.split(","))
    await expect(
      redis.call((client) => client.call(...line.split(" "))),
      line,
    ).rejects.toThrow("NOPERM");
  await expect(redis.run(defineScript("return redis.call('GET', 'hexad:flows:n')"), [])).rejects.toThrow(
    /can't access|permissions/,
  );
});

test("the docs give the rules that are tested", async () => {
  const page = await readFile(join(repositoryRoot, "docs", "operations.md"), "utf8");
  expect(page).toContain(`${serviceAclRule("hexad:kv:")}\n`);
  expect(page).toContain(`\`${backupAclRule("").slice(serviceAclRule("").length + 1)}\``);
});
