import { addRedisUser, eventually, LocalRedis, RedisGroup } from "@hexad/testing";
import { shared } from "@hexad/testing/vitest";
import { describe, expect, test } from "vitest";
import { serviceAclRule } from "./acl.ts";
import { Redis } from "./connection.ts";
import { inspectRedis } from "./inspect.ts";
import { defineScript } from "./script.ts";

const increment = defineScript("return redis.call('INCR', KEYS[1])");
const counts = (redis, key) => redis.run(increment, [key]).catch(() => false);

describe.each(["cluster", "sentinel"])("%s, over TLS", (form) => {
  const group = shared(() => RedisGroup.start(form, { secure: true, failoverMs: 1500 }));
  const onCluster = form === "cluster" ? test : () => undefined;
  const userUrl = async () => addRedisUser(await group(), "user", serviceAclRule("p:"));
  const connect = async (onChange?) => Redis.connect({ url: await userUrl(), prefix: "p:", onChange });

  test("a wrong password stops start-up, and a server whose certificate is not trusted is not used", async () => {
    const url = await userUrl();
    await expect(Redis.connect({ url: url.replace("user-secret", "wrong"), prefix: "" })).rejects.toThrow(
      "user name or password",
    );
    const failures = [];
    using redis = await Redis.connect({
      url: url.replace(/ca=[^&]*&/, ""),
      prefix: "p:",
      onChange: (why) => failures.push(why),
    });
    await expect(redis.run(increment, ["p:n"])).rejects.toHaveReason("STORE_UNAVAILABLE");
    expect(failures).toEqual([expect.stringContaining("self-signed")]);
  });

  test("a changed password is used from the next connection on", async () => {
    let url = await addRedisUser(await group(), "rotated", serviceAclRule("p:"));
    using redis = await Redis.connect({ url: () => url, prefix: "p:" });
    await eventually(() => counts(redis, "p:rotated"));
    url = url.replace("rotated-secret", "changed");
    for (const node of (await group()).nodes) {
      await node.command("ACL", "SETUSER", "rotated", "resetpass", ">changed");
      await node.command("CLIENT", "KILL", "USER", "rotated");
    }
    expect(await eventually(() => counts(redis, "p:rotated"))).toBeGreaterThan(1);
  });

  test("a second connection can block while the first goes on", async () => {
    using redis = await connect();
    using other = await redis.another();
    const popped = other.call((client) => client.blpop("p:list", 2));
    await redis.call((client) => client.rpush("p:list", "item"));
    expect(await popped).toEqual(["p:list", "item"]);
  });

  test("a write whose connection breaks is not sent again", async () => {
    using redis = await connect();
    await redis.run(increment, ["p:once"]);
    const primary = await (await group()).primaryOf("p:once");
    await primary.command("CLIENT", "PAUSE", 30_000, "WRITE");
    const written = redis.run(increment, ["p:once"]).catch((error) => error);
    await eventually(async () => /flags=b/.test(await primary.command("CLIENT", "LIST")));
    await primary.command("CLIENT", "KILL", "USER", "user");
    await primary.command("CLIENT", "UNPAUSE");
    expect(await written).toHaveReason("STORE_UNAVAILABLE");
    expect(await eventually(() => counts(redis, "p:once"))).toBe(2);
  });

  onCluster("calls follow a slot while it moves", async () => {
    using redis = await connect();
    const cluster = await group();
    const [kept, made] = ["p:{moving}:kept", "p:{moving}:made"];
    await redis.run(increment, [kept]);
    const from = await cluster.primaryOf(kept);
    const to = cluster.nodes.slice(0, 3).find((node) => node !== from);
    const [slot, fromId, toId] = [
      await from.command("CLUSTER", "KEYSLOT", kept),
      await from.command("CLUSTER", "MYID"),
      await to.command("CLUSTER", "MYID"),
    ];
    await to.command("CLUSTER", "SETSLOT", slot, "IMPORTING", fromId);
    await from.command("CLUSTER", "SETSLOT", slot, "MIGRATING", toId);
    expect([await counts(redis, kept), await counts(redis, made)]).toEqual([2, 1]);
    await from.command("MIGRATE", "127.0.0.1", to.port, kept, 0, 5000, "AUTH", "group-secret");
    for (const node of [to, from]) await node.command("CLUSTER", "SETSLOT", slot, "NODE", toId);
    expect([await counts(redis, kept), await counts(redis, made)]).toEqual([3, 2]);
  });

  onCluster("a URL of the wrong form is told so", async () => {
    using node = await Redis.connect({ url: (await group()).nodes[0].url, prefix: "" });
    expect(await inspectRedis(node)).toMatchObject([{ id: "is_cluster", severity: "fatal" }]);
    await using single = await LocalRedis.start();
    await expect(Redis.connect({ url: single.url.replace("://", "+cluster://"), prefix: "" })).rejects.toThrow(
      "not a cluster",
    );
  });

  test("when a primary hangs calls fail, and then go on at its successor with what that had confirmed", async () => {
    const changes = [];
    using redis = await connect((failure) => changes.push(failure === undefined ? "back" : "away"));
    await redis.run(increment, ["p:n"]);
    await eventually(async () => (await redis.callAt("p:n", (primary) => primary.wait(1, 1000))) === 1);
    const old = await (await group()).primaryOf("p:n");
    old.signal("SIGSTOP");
    await expect(redis.run(increment, ["p:n"])).rejects.toHaveReason("STORE_UNAVAILABLE");
    expect(await eventually(() => counts(redis, "p:n"))).toBe(2);
    await eventually(() => changes.at(-1) !== "away");
    expect(await eventually(() => inspectRedis(redis).catch(() => undefined))).toEqual([]);
  });
});
