import { setTimeout as sleep } from "node:timers/promises";
import { Code } from "@connectrpc/connect";
import { connectTestRedis, eventually, LocalRedis } from "@hexad/testing";
import { expect, test } from "vitest";
import { Redis } from "./connection.ts";
import { defineScript } from "./script.ts";

const increment = defineScript("return redis.call('INCR', KEYS[1])");
const answers = (redis) => redis.call((client) => client.ping()).catch(() => false);
const connectTo = (server, onChange?) => Redis.connect({ url: server.url, prefix: "", onChange });

test("the tests' Redis refuses a script that crosses hash slots", async () => {
  using redis = await connectTestRedis();
  await expect(redis.run(increment, [redis.key("a"), redis.key("b")])).rejects.toThrow("CROSSSLOT");
});

test("while Redis is away calls fail as unavailable, and they work again when it is back", async () => {
  await using server = await LocalRedis.start({ durable: true });
  const changes = [];
  using redis = await connectTo(server, (failure) => changes.push(failure === undefined ? "back" : "away"));
  expect(await redis.run(increment, ["n"])).toBe(1);

  await server.kill();
  await expect(redis.run(increment, ["n"])).rejects.toMatchObject({ code: Code.Unavailable });
  await eventually(() => changes.length > 0);
  await server.restart();
  await eventually(() => answers(redis));
  // The restart also emptied the script cache.
  expect([await redis.run(increment, ["n"]), changes]).toEqual([2, ["away", "back"]]);
});

test("a Redis that is away at first is no failure", async () => {
  await using server = await LocalRedis.start();
  await server.kill();
  using redis = await connectTo(server);
  await expect(redis.run(increment, ["n"])).rejects.toHaveReason("STORE_UNAVAILABLE");
  await server.restart();
  await eventually(() => answers(redis));
});

test("a write whose answer never came is not sent again", async () => {
  await using server = await LocalRedis.start();
  using redis = await connectTo(server);
  await redis.run(increment, ["n"]);
  server.signal("SIGSTOP");
  await expect(redis.run(increment, ["n"])).rejects.toHaveReason("STORE_UNAVAILABLE");
  server.signal("SIGCONT");
  await eventually(() => answers(redis));
  expect(Number(await redis.call((client) => client.get("n")))).toBeLessThanOrEqual(2);
});

test("a pause of our own is not taken for Redis's silence", async () => {
  using redis = await connectTestRedis();
  const waiting = redis.call((client) => client.blpop(redis.key("nothing"), 0.5));
  await sleep(50);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3500);
  await expect(waiting).resolves.toBeNull();
});

test("a full Redis is unavailable, and a wrong password stops start-up", async () => {
  await using server = await LocalRedis.start();
  using redis = await connectTo(server);
  await redis.call((client) => client.config("SET", "maxmemory", "1", "requirepass", "right"));
  await expect(redis.run(increment, ["n"])).rejects.toThrow("Redis is out of memory");
  await expect(connectTo({ url: server.url.replace("//", "//:wrong@") })).rejects.toThrow(
    "refused the user name or password",
  );
});

test("a failure never carries the command's arguments", async () => {
  using redis = await connectTestRedis();
  await redis.run(increment, [redis.key("n")]);
  const error = await redis.call((client) => client.hget(redis.key("n"), "private")).catch((caught) => caught);
  expect(error.message).toContain("WRONGTYPE");
  expect(JSON.stringify(error, Object.getOwnPropertyNames(error))).not.toContain("private");
});

test("a script can answer in bytes, also when it has to be loaded first", async () => {
  using redis = await connectTestRedis();
  const echo = defineScript(`-- ${redis.key("")}\nreturn { ARGV[1], 7 }`);
  const bytes = Buffer.of(0xff, 0, 0xc3);
  for (const attempt of ["loads it", "finds it"]) {
    expect(await redis.runForBytes(echo, [redis.key("a")], [bytes]), attempt).toEqual([bytes, 7]);
  }
});

test("a second connection can block while the first goes on", async () => {
  using redis = await connectTestRedis();
  using other = await redis.another();
  const popped = other.call((client) => client.blpop(other.key("list"), 2));
  await redis.call((client) => client.rpush(redis.key("list"), "item"));
  expect(await popped).toEqual([redis.key("list"), "item"]);
});
