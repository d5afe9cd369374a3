import { Code } from "@connectrpc/connect";
import { AclService } from "@hexad/contracts/hexad/kv/v1/acl_pb";
import { KvService, Selection, Verb } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { Behavior, SessionService } from "@hexad/contracts/hexad/kv/v1/sessions_pb";
import { eventually, rpcClient, rpcProtocols, startServe, testRedisEnv } from "@hexad/testing";
import { shared } from "@hexad/testing/vitest";
import { describe, expect, test } from "vitest";
import { Api, block, newPrefix, rule, untilWaiting } from "./api.ts";

const server = shared(() => startServe(["kv"], testRedisEnv()));
const other = shared(async () => (await server()).replica(["kv"]));
const admin = async () => Api.of(await server());

describe.each(rpcProtocols)("over %s", (protocol) => {
  test("keys are written, locked, awaited and deleted", async () => {
    const hexad = await server();
    const [kv, sessions, key] = [
      hexad.admin(KvService, protocol),
      hexad.admin(SessionService, protocol),
      `${newPrefix()}a`,
    ];
    const [value, flags] = [Uint8Array.of(0, 255), 2n ** 64n - 1n];
    const { session } = await sessions.createSession({ session: { behavior: Behavior.DELETE, ttl: "1m" } });
    const { index } = await kv.put({ key, value, flags, condition: { case: "acquire", value: session.id } });
    const [entry] = (await kv.read({ key })).entries;
    expect({ ...entry, value: [...entry.value] }).toMatchObject({
      value: [0, 255],
      flags,
      session: session.id,
      modifyIndex: index,
    });
    expect(await kv.put({ key, condition: { case: "ifIndex", value: 0n } })).toMatchObject({ applied: false });

    const blocked = kv.read({ key, selection: Selection.NAMES, blocking: { index } });
    await untilWaiting(hexad, 1);
    await sessions.destroySession({ id: session.id });
    expect((await blocked).names).toEqual([]);
  });

  test("a lock is released only for its holder, by a token that may write its key", async () => {
    const [hexad, api, key] = [await server(), await admin(), `${newPrefix()}a`];
    const [session, stranger] = [await api.session(), await api.session()];
    await api.put(`${key}?acquire=${session}`);
    const kv = hexad.admin(KvService, protocol);
    const { token } = await api.user(rule("key", key, "read"));
    const reader = hexad.client(KvService, protocol, { "x-consul-token": token });
    await expect(reader.release({ key, session })).rejects.toHaveReason("PERMISSION_DENIED");
    await expect(kv.release({ key })).rejects.toHaveReason("SESSION_MISSING");
    expect(await kv.release({ key, session: stranger })).toMatchObject({ applied: false, index: 0n });
    expect((await api.entry(key)).Session).toBe(session);

    const { index } = await kv.release({ key, session, value: Buffer.from("done"), flags: 9n });
    const [entry] = (await kv.read({ key })).entries;
    expect(entry).toMatchObject({ session: "", flags: 9n, modifyIndex: index });
    expect(Buffer.from(entry.value).toString()).toBe("done");
  });

  test.each([Selection.KEY, Selection.PREFIX])(
    "a replica that has settled on an answer sees another's write, and its revocation, at once (selection %i)",
    async (selection) => {
      const [elsewhere, key] = [Api.of(await other()), `${newPrefix()}a`];
      await elsewhere.put(key, "old");
      const user = await elsewhere.user(rule("key_prefix", key, "read"));
      const kv = (await server()).client(KvService, protocol, { "x-consul-token": user.token });
      const read = async () => Buffer.from((await kv.read({ key, selection })).entries[0].value).toString();
      const settle = async () => [await read(), await read(), await read()];

      expect(await settle()).toEqual(["old", "old", "old"]);
      await elsewhere.put(key, "new");
      expect(await settle()).toEqual(["new", "new", "new"]);
      await elsewhere.ok(`DELETE /acl/token/${user.accessor}`);
      await expect(read()).rejects.toHaveReason("ACL_NOT_FOUND");
    },
  );

  test("failures have codes and reasons", async () => {
    const hexad = await server();
    const [kv, key] = [hexad.admin(KvService, protocol), `${newPrefix()}a`];
    await expect(kv.put({ key, value: new Uint8Array(524_289) })).rejects.toHaveReason("VALUE_TOO_LARGE");
    await expect(kv.read({ key: "a//b" })).rejects.toHaveReason("KEY_NOT_CLEAN");
    await expect(kv.read({ key, scope: { datacenter: "none" } })).rejects.toHaveReason("NO_PATH_TO_DATACENTER");
    await expect(kv.delete({ mode: { case: "recursive", value: false } })).rejects.toHaveReason("KEY_MISSING");
    await expect(hexad.client(KvService, protocol).read({ key })).rejects.toMatchObject({
      code: Code.PermissionDenied,
    });
    await expect(hexad.client(AclService, protocol, { "x-consul-token": "x" }).getOwnToken({})).rejects.toMatchObject({
      code: Code.Unauthenticated,
    });
    const operations = [Verb.SET, Verb.CHECK_NOT_EXISTS].map((verb) => ({ kv: { verb, key } }));
    expect((await kv.transact({ operations })).errors).toMatchObject([{ opIndex: 1, reason: "KEY_EXISTS" }]);

    await expect(kv.read({ key, blocking: { index: 2n ** 63n } }, { timeoutMs: 200 })).rejects.toMatchObject({
      code: Code.DeadlineExceeded,
    });
    await untilWaiting(hexad, 0);
  });
});

/** A client that keeps a copy of a prefix, as the manual says to. */
function mirror(kv, request, copy = new Map()) {
  const stop = new AbortController();
  const parts = kv.watch(request, { signal: stop.signal })[Symbol.asyncIterator]();
  return {
    copy,
    async batch() {
      const batch = { reset: false, changed: [], deleted: [], index: 0n };
      while (batch.index === 0n) {
        const { reset, entries, deletedKeys, index } = (await parts.next()).value;
        if (reset) copy.clear();
        for (const { key, value } of entries) copy.set(key, Buffer.from(value).toString());
        for (const key of deletedKeys) copy.delete(key);
        batch.changed.push(...entries.map(({ key }) => key));
        batch.deleted.push(...deletedKeys);
        Object.assign(batch, { reset: batch.reset || reset, index });
      }
      return batch;
    },
    [Symbol.dispose]: () => stop.abort(),
  };
}

describe("Watch", () => {
  test.each(rpcProtocols)(
    "%s: sends every key, then only changes, and resumes on another replica",
    async (protocol) => {
      const [api, prefix] = [await admin(), newPrefix()];
      const [a, b, c] = ["a", "b", "c"].map((name) => prefix + name);
      await api.fill([a, b]);
      let afterIndex;
      {
        using watch = mirror((await server()).admin(KvService, protocol), { prefix });
        expect(await watch.batch()).toMatchObject({ reset: true, changed: [a, b] });
        await api.put("elsewhere", prefix);
        await api.txn([
          { Verb: "delete", Key: a },
          { Verb: "set", Key: c },
        ]);
        const batch = await watch.batch();
        expect(batch).toMatchObject({ reset: false, changed: [c], deleted: [a] });
        afterIndex = batch.index;
      }
      await untilWaiting(await server(), 0);
      await api.put(b, "while away");
      using resumed = mirror((await other()).admin(KvService, protocol), { prefix, afterIndex });
      expect(await resumed.batch()).toMatchObject({ reset: false, changed: [b], deleted: [] });
    },
  );

  test("shows only what the token may read, starts again when that changes, and ends when it is revoked", async () => {
    const [api, prefix] = [await admin(), newPrefix()];
    const [open, shut] = [`${prefix}open`, `${prefix}shut`];
    await api.fill([open, shut, `${shut}2`]);
    const user = await api.user(rule("key", open, "read"));
    using watch = mirror((await server()).client(KvService, "grpc", { "x-store-token": user.token }), { prefix });
    expect((await watch.batch()).changed).toEqual([open]);
    await api.txn([
      { Verb: "delete", Key: `${shut}2` },
      { Verb: "set", Key: open },
    ]);
    expect(await watch.batch()).toMatchObject({ changed: [open], deleted: [] });

    await api.ok(`PUT /acl/policy/${user.policy.ID}`, { ...user.policy, Rules: rule("key", shut, "read") });
    await api.put(open, "now hidden");
    expect(await watch.batch()).toMatchObject({ reset: true, changed: [shut] });
    await api.ok(`DELETE /acl/token/${user.accessor}`);
    await api.put(shut, "after revocation");
    await expect(watch.batch()).rejects.toHaveReason("ACL_NOT_FOUND");
  });

  test("a delete too large to list resets the watches on it, wakes its queries, and passes by the others", async () => {
    const [api, hexad, large, small] = [await admin(), await server(), newPrefix(), newPrefix()];
    await api.fill([`${large}kept`, `${small}a`, ...Array.from({ length: 1001 }, (_, i) => `${large}gone/${i}`)]);
    using inside = mirror(hexad.admin(KvService), { prefix: large });
    using beside = mirror(hexad.admin(KvService), { prefix: small });
    await Promise.all([inside.batch(), beside.batch(), api.ok(`GET /kv/${large}?keys`)]);
    const { answer } = await block(hexad, api, `/kv/${large}gone/7`, 3);

    await api.ok(`DELETE /kv/${large}gone/?recurse`);
    await api.put(`${small}b`);
    expect(await inside.batch()).toMatchObject({ reset: true, changed: [`${large}kept`] });
    expect(await beside.batch()).toMatchObject({ reset: false, changed: [`${small}b`] });
    expect([(await answer).status, await api.ok(`GET /kv/${large}?keys`)]).toEqual([404, [`${large}kept`]]);
  });

  test("old deletions are forgotten: a watch from before them starts again, and a prefix's index falls", async () => {
    await using hexad = await startServe(["kv"], { HEXAD_KV_HISTORY_SECONDS: "1" });
    const api = Api.of(hexad);
    await api.fill(["p/kept", "p/deleted"]);
    const { index } = await api.send("GET /kv/p/?keys");
    const deletedAt = Number((await api.send("DELETE /kv/p/deleted?return-index")).headers["x-store-index"]);
    await eventually(async () => (await api.send("GET /kv/p/?keys")).index === index);
    // One who waits on the deleted key from before its deletion is still answered.
    expect(await api.send(`GET /kv/p/deleted?index=${index}`)).toMatchObject({ status: 404, index: deletedAt });
    using watch = mirror(hexad.admin(KvService), { prefix: "p/", afterIndex: BigInt(index) });
    expect(await watch.batch()).toMatchObject({ reset: true, changed: ["p/kept"] });
  });
});

test("listings and watches of a large prefix are snapshots, while transactions move keys across it", async () => {
  const [api, prefix] = [await admin(), newPrefix()];
  const SIZE = 4000;
  const keyOf = (n) => prefix + String(n).padStart(5, "0");
  await api.fill(Array.from({ length: SIZE }, (_, n) => keyOf(10 * n)));
  let moving = true;
  // Each move deletes a key at one end and creates one at the other, so a torn read has the wrong count.
  const movers = [0, 1, 2, 3].map(async (mover) => {
    const places = [keyOf(10 * mover), keyOf(10 * SIZE + mover)];
    for (; moving; places.reverse())
      await api.txn([
        { Verb: "delete", Key: places[0] },
        { Verb: "set", Key: places[1] },
      ]);
  });
  try {
    const reader = Api.of(await other());
    // Each shorter prefix is read afresh, and each repeat is brought up to date from memory.
    for (let cut = 0; cut < 20; cut++) {
      const keys = await reader.ok(`GET /kv/${prefix.slice(0, prefix.length - (cut >> 1))}?keys`);
      expect([keys.length, keys.every((key, n) => n === 0 || keys[n - 1] < key)]).toEqual([SIZE, true]);
    }
    using watch = mirror((await other()).admin(KvService), { prefix });
    for (let batch = 0; batch < 50; batch++) {
      await watch.batch();
      expect(watch.copy.size).toBe(SIZE);
    }
  } finally {
    moving = false;
    await Promise.all(movers);
  }
});

test("gRPC, which encodes a large listing in parts, gives the answer that Connect encodes whole", async () => {
  const [hexad, api, key] = [await server(), await admin(), newPrefix()];
  const long = "k".repeat(900);
  const set = (n) => ({ Verb: "set", Key: `${key}${1000 + n}${long}`, Value: btoa(`${n}`) });
  for (let from = 0; from < 1200; from += 60) await api.txn(Array.from({ length: 60 }, (_, i) => set(from + i)));
  const { token } = await api.user(rule("key_prefix", key, "list") + rule("key_prefix", `${key}15`, "deny"));
  const comparable = ({ entries, names, index, filtered }) => ({
    entries: entries.map((entry) => ({ ...entry, value: [...entry.value] })),
    names,
    index,
    filtered,
  });
  for (const selection of [Selection.PREFIX, Selection.NAMES]) {
    const read = (protocol) =>
      rpcClient(KvService, hexad.url, { protocol }).read({ key, selection }, { headers: { "x-consul-token": token } });
    const [inParts, whole] = [await read("grpc"), await read("connect")];
    expect([inParts.entries.length + inParts.names.length, inParts.filtered]).toEqual([1100, true]);
    expect(comparable(inParts)).toEqual(comparable(whole));
  }
});
