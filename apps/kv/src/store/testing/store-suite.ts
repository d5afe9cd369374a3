import { randomUUID } from "node:crypto";
import { reasonOf } from "@hexad/errors";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { AclEdit, StoredPolicy, StoredToken } from "../../domain/acl-store.ts";
import {
  AclChanged,
  type ChangeListener,
  type Cursor,
  type KvStore,
  type Range,
  SESSIONS,
  type StoreLimits,
  type TxnOp,
  type TxnVerb,
} from "../../domain/kv-store.ts";
import { NeedsRoom } from "../../domain/room.ts";
import type { Row } from "../../domain/row-list.ts";
import { DEFAULT_SCOPE, type Scope } from "../../domain/scope.ts";
import type { NewSession } from "../../domain/session-store.ts";

/** Makes an empty store for one test. Each call of the result opens that store as another replica would. */
export type StoreFactory = (limits: StoreLimits) => Promise<() => KvStore>;

const LIMITS = { maxListKeys: 1500, maxListBytes: 1 << 20, maxDeleteKeys: 1200 };
const TEAM = { partition: "default", namespace: "team" };
const RECORD = { description: "", createIndex: 2, modifyIndex: 2 };
const POLICY: StoredPolicy = { ...DEFAULT_SCOPE, ...RECORD, id: "p1", name: "readers", rules: "", datacenters: [] };
const TOKEN: StoredToken = {
  ...DEFAULT_SCOPE,
  ...RECORD,
  accessorId: "t1",
  digest: "d1",
  policyIds: ["p1", "gone"],
  createdMs: 1,
};

const op = (verb: TxnVerb, key: string, more?: Partial<TxnOp>): TxnOp => ({ verb, scope: DEFAULT_SCOPE, key, ...more });
const set = (key: string, text = "", more?: Partial<TxnOp>) => op("set", key, { value: Buffer.from(text), ...more });
const under = (prefix: string, scope = DEFAULT_SCOPE): Range => ({ scope, prefix, withValues: true });
const shown = ({ key, entry }: Row) => (entry ? `${key}=${Buffer.from(entry.value).toString()}` : `${key} absent`);
const refusalOf = (call: Promise<unknown>) => call.then(() => "none", reasonOf);

/** What every KvStore must do. Writes go through one replica and reads through another. */
export function storeSuite(factory: StoreFactory): void {
  async function open() {
    const connect = await factory(LIMITS);
    const [store, other] = [connect(), connect()];
    const [writer, reader] = [store.datacenter("dc1"), other.datacenter("dc1")];
    const terms = { name: "", node: "n", ttl: "", lockDelayNanos: 0, lifeMs: 0, delayMs: 0, deletesKeys: false };
    return {
      store,
      other,
      writer,
      reader,
      get: async (key: string, scope: Scope = DEFAULT_SCOPE) => (await reader.get(scope, key)).row,
      list: async (range: Range) => (await reader.snapshot(range)).rows.all.map(shown),
      failure: async (operation: TxnOp) => (await writer.write(operation)).failures[0]?.reason,
      edit: (...edits: AclEdit[]) => store.acls.change((index) => Promise.resolve({ edits, result: index })),
      session: (more?: Partial<NewSession>) =>
        writer.sessions.create({ ...DEFAULT_SCOPE, ...terms, id: randomUUID(), ...more }),
      fill: (prefix: string, count: number) =>
        Promise.all(Array.from({ length: count }, (_, i) => writer.write(set(`${prefix}${1000 + i}`)))),
    };
  }

  describe("keys", () => {
    test("an empty store is usable and at index 1", async () => {
      const { store, reader } = await open();
      await store.check();
      expect(await store.takesWrites()).toBe(true);
      expect(await reader.get(DEFAULT_SCOPE, "a")).toMatchObject({
        revision: { index: 1, reaped: 0, aclEpoch: 1 },
        row: { key: "a", index: 0, entry: undefined },
      });
    });

    test("a key keeps its bytes, flags and creation index, and an equal write changes nothing", async () => {
      const { writer, get } = await open();
      const created = await writer.write(set("é", "old"));
      expect(shown(await get("é"))).toBe("é=old");
      const value = Buffer.of(0, 10, 255);
      const { index } = await writer.write(set("é", "", { value, flags: 2n ** 64n - 1n }));
      expect(index).toBeGreaterThan(created.index);
      expect((await writer.write(set("é", "", { value, flags: 2n ** 64n - 1n }))).index).toBe(index);
      const { entry } = await get("é");
      expect([...(entry?.value ?? [])]).toEqual([...value]);
      expect(entry).toMatchObject({
        flags: 2n ** 64n - 1n,
        createIndex: BigInt(created.index),
        modifyIndex: BigInt(index),
      });
    });

    test("datacenters and namespaces keep their keys apart, and only a namespace that exists takes writes", async () => {
      const { store, writer, get, edit, list, session } = await open();
      expect(await refusalOf(writer.write(set("a", "", { scope: TEAM })))).toBe("SCOPE_UNKNOWN");
      expect(await refusalOf(session(TEAM))).toBe("SCOPE_UNKNOWN");
      await edit(["put", "scopes", { ...TEAM, ...RECORD }]);
      await writer.write(set("a", "team", { scope: TEAM }));
      await store.datacenter("dc2").write(set("a", "dc2"));
      expect([shown(await get("a")), shown(await get("a", TEAM))]).toEqual(["a absent", "a=team"]);
      await writer.write(set("a", "default"));
      expect(await list(under("", { ...TEAM, namespace: "*" }))).toEqual(["a=default", "a=team"]);
    });

    test("a range is in the order of bytes, goes on after a cursor, and can skip a tree", async () => {
      const { writer, reader } = await open();
      await writer.transact(["p/😀", "p/\uffff", "p/b/1", "p/b/2", "p/a", "p", "q"].map((key) => set(key, "v")));
      const read = async (after?: Cursor, limit?: number) => {
        const { rows, remaining } = await reader.range(under("p/"), after, limit);
        return [...rows.map(({ key }) => key), remaining];
      };
      expect(await read(undefined, 2)).toEqual(["p/a", "p/b/1", 3]);
      expect(await read({ key: "p/b/1" })).toEqual(["p/b/2", "p/\uffff", "p/😀", 0]);
      expect(await read({ key: "p/b/", skipTree: true }, 1)).toEqual(["p/\uffff", 1]);
    });

    test("a snapshot's index follows its own range, deletions included, until they are reaped", async () => {
      const { writer, reader, get } = await open();
      const indexNow = async () => (await reader.snapshot(under("p/"))).index;
      const { index: written } = await writer.transact([set("p/a"), set("p/b")]);
      await writer.write(set("q"));
      expect(await indexNow()).toBe(written);
      const { index: deleted } = await writer.write(op("delete", "p/b"));
      expect([await indexNow(), (await get("p/b")).index]).toEqual([deleted, deleted]);
      await vi.waitFor(async () => {
        await writer.sweep(0);
        expect((await reader.get(DEFAULT_SCOPE, "p/b")).revision.reaped).toBe(deleted);
      });
      expect([await indexNow(), (await get("p/b")).index]).toEqual([written, 0]);
      expect(await reader.changes(under("p/"), written)).toBeUndefined();
    });

    test("a key that one transaction makes and deletes moves its range's index, also in a remembered snapshot", async () => {
      const { writer, reader } = await open();
      const { index: from } = await writer.write(set("p/a"));
      await reader.snapshot(under("p/"));
      const { index } = await writer.transact([set("p/brief"), op("delete", "p/brief")]);
      expect((await reader.snapshot(under("p/"))).index).toBe(index);
      expect((await reader.changes(under("p/"), from))?.rows.map(shown)).toEqual(["p/brief absent"]);
    });

    test("a snapshot never shows half of a transaction", async () => {
      const { writer, store, fill } = await open();
      await fill("p/", 1100);
      const write = (n: number) => writer.transact([set("p/0", `${n}`), set("p/z", `${n}`)]);
      await write(0);
      for (let n = 1; n < 6; n++) {
        const [{ rows }] = await Promise.all([store.datacenter("dc1").snapshot(under("p/")), write(n)]);
        expect([rows.length, rows.entries.at(-1)?.modifyIndex]).toEqual([1102, rows.entries[0]?.modifyIndex]);
      }
    });

    test("packed entries, where a store offers them, say what the rows say", async () => {
      const { writer, reader } = await open();
      const { index } = await writer.transact([set("a", "one", { flags: 7n }), set("é", "")]);
      const { rows } = await reader.snapshot(under(""));
      expect(rows.all.map(shown)).toEqual(["a=one", "é="]);
      const packed = rows.packedParts?.map((part) => part.packed);
      if (packed === undefined) return;
      const lines = packed.flatMap(({ keys, keyOffset, attributes }) =>
        String(keys)
          .split("\n")
          .map((line, i) => `${line.slice(keyOffset)}: ${String(attributes).split("\n")[i] ?? ""}`),
      );
      expect(lines).toEqual([`a: ${index} ${index} 0 7 3 `, `é: ${index} ${index} 0 0 0 `]);
      expect(packed.map(({ values }) => String(values)).join("")).toBe("one");
    });

    test("listings and recursive deletes past their limits are refused whole", async () => {
      const { writer, reader, list, fill } = await open();
      await fill("p/", 1501);
      expect(await refusalOf(reader.snapshot(under("p/")))).toBe("ANSWER_TOO_LARGE");
      expect(await refusalOf(writer.write(op("delete-tree", "p/")))).toBe("TOO_MANY_KEYS");
      await writer.write(op("delete-tree", "p/1"));
      expect(await list(under("p/"))).toHaveLength(501);
    });
  });

  describe("transactions", () => {
    test("operations see those before them, and share one index", async () => {
      const { writer, list } = await open();
      await writer.transact([set("t/c", "3"), set("t/gone")]);
      const { index, results } = await writer.transact([
        set("t/b", "1"),
        set("t/b", "2"),
        op("delete", "t/gone"),
        op("skip", "t/c"),
        op("get-tree", "t/"),
        op("get-or-empty", "none"),
      ]);
      expect(results.map(shown)).toEqual(["t/b=", "t/b=", "t/b=2", "t/c=3", "none="]);
      expect(results[2]?.index).toBe(index);
      expect(await list(under(""))).toEqual(["t/b=2", "t/c=3"]);
    });

    test("every failure is reported, and nothing is written", async () => {
      const { writer, list } = await open();
      await writer.write(set("a", "1"));
      const failing: [TxnOp, string][] = [
        [op("get", "none"), "KEY_ABSENT"],
        [op("check-not-exists", "a"), "KEY_EXISTS"],
        [op("check-index", "a", { index: 1n }), "INDEX_STALE"],
        [op("cas", "a", { index: 0n }), "INDEX_STALE"],
        [op("delete-cas", "a", { index: 1n }), "INDEX_STALE"],
        [op("lock", "a"), "SESSION_MISSING"],
        [op("lock", "a", { session: "s" }), "INVALID_SESSION"],
        [op("unlock", "a", { session: "s" }), "NOT_HOLDER"],
        [op("check-session", "a", { session: "s" }), "NOT_HOLDER"],
        [op("unknown", "a"), "UNKNOWN_VERB"],
      ];
      const { failures } = await writer.transact([set("b"), ...failing.map(([operation]) => operation)]);
      expect(failures).toEqual(failing.map(([, reason], i) => ({ opIndex: i + 1, reason })));
      expect(await list(under(""))).toEqual(["a=1"]);
    });

    test("of concurrent cas writes through two replicas, one wins", async () => {
      const { writer, reader } = await open();
      const index = BigInt((await writer.write(set("a"))).index);
      const outcomes = await Promise.all(
        Array.from({ length: 20 }, (_, n) =>
          (n % 2 ? writer : reader).write({ ...set("a", `${n}`, { index }), verb: "cas" }),
        ),
      );
      expect(outcomes.filter(({ failures }) => failures.length === 0)).toHaveLength(1);
    });

    test("concurrent writes to one key through two replicas each get an index of their own", async () => {
      const { writer, reader, get } = await open();
      const writes = Array.from({ length: 300 }, (_, n) => (n % 2 ? writer : reader).write(set("hot", `${n}`)));
      const indexes = (await Promise.all(writes)).map(({ index }) => index);
      expect(new Set(indexes).size).toBe(300);
      expect(shown(await get("hot"))).toBe(`hot=${indexes.indexOf(Math.max(...indexes))}`);
    });

    test("a tree can be deleted and written again in one transaction", async () => {
      const { writer, list, fill } = await open();
      await fill("p/", 300);
      await writer.write(set("q", "kept"));
      await writer.transact([op("delete-tree", "p/"), set("p/1100", "again"), set("p/1200x", "new")]);
      expect(await list(under(""))).toEqual(["p/1100=again", "p/1200x=new", "q=kept"]);
    });

    test("a write that was authorised at an old ACL epoch is refused", async () => {
      const { store, writer, edit, list } = await open();
      const old = await store.acls.epoch();
      const epoch = await edit(["put", "policies", POLICY]);
      await writer.write(set("a", "1"), epoch);
      await expect(writer.write(set("a", "2"), old)).rejects.toBeInstanceOf(AclChanged);
      await expect(writer.write(op("delete", "a"), old)).rejects.toBeInstanceOf(AclChanged);
      expect(await list(under(""))).toEqual(["a=1"]);
    });
  });

  describe("changes", () => {
    test("they give a range's changed keys as they are now", async () => {
      const { writer, reader } = await open();
      const { index: from } = await writer.transact([set("p/same"), set("p/gone")]);
      for (const operation of [set("p/a", "1"), set("q"), op("delete", "p/gone")]) await writer.write(operation);
      const { index } = await writer.write(set("p/a", "2"));
      const changes = await reader.changes(under("p/"), from);
      expect([changes?.rows.map(shown).sort(), changes?.reached]).toEqual([["p/a=2", "p/gone absent"], index]);
      expect(await reader.changes(under("p/"), index)).toMatchObject({ rows: [], reached: index });
      expect(await reader.changes(under("p/"), index + 1e9)).toBeUndefined();
    });

    test("a listener hears of its datacenter's keys and sessions, in order", async () => {
      const { store, other, writer, session } = await open();
      const heard: unknown[] = [];
      const listener: ChangeListener = {
        changed: (index, subjects) => heard.push([index, ...subjects]) > 0,
        restarted: (index) => heard.push(`from ${index}`),
      };
      const stop = new AbortController();
      const following = other.follow(new Map([["dc1", listener]]), stop.signal, (error) => heard.push(error));
      onTestFinished(() => {
        stop.abort();
        return following;
      });
      await vi.waitFor(() => expect(heard).toEqual(["from 1"]), 10_000);
      await store.datacenter("dc2").write(set("elsewhere"));
      const { index } = await writer.transact([set("a"), set("b")]);
      const started = await session();
      const keys = ["a", "b"].map((key) => ({ scope: DEFAULT_SCOPE, key }));
      await vi.waitFor(() => expect(heard).toEqual(["from 1", [index, ...keys], [started.index, SESSIONS]]), 10_000);
    });
  });

  describe("sessions", () => {
    test("a lock has one holder, and counts its acquisitions", async () => {
      const { reader, session, failure, get } = await open();
      const [a, b] = [await session(), await session()];
      expect(await reader.sessions.one(DEFAULT_SCOPE, a.id)).toEqual({ index: b.index, sessions: [a] });
      const tries = [
        ["lock", a],
        ["lock", a],
        ["lock", b],
        ["unlock", b],
        ["unlock", a],
        ["lock", b],
      ] as const;
      const answers = [];
      for (const [verb, { id }] of tries) answers.push((await failure(op(verb, "l", { session: id }))) ?? "ok");
      expect(answers).toEqual(["ok", "ok", "LOCK_HELD", "NOT_HOLDER", "ok", "ok"]);
      expect((await get("l")).entry).toMatchObject({ session: b.id, lockIndex: 2n });
    });

    test("its end releases or deletes its keys under one index, and starts the lock-delay", async () => {
      const { writer, reader, session, failure, get } = await open();
      const [releasing, deleting, next] = [
        await session({ delayMs: 60_000 }),
        await session({ deletesKeys: true }),
        await session(),
      ];
      await writer.transact(
        ["a", "b", "c"].map((key) => op("lock", key, { session: (key === "c" ? deleting : releasing).id })),
      );
      await writer.sessions.destroy(releasing);
      const { index } = await reader.sessions.all();
      for (const key of ["a", "b"]) expect(await get(key)).toMatchObject({ index, entry: { session: "" } });
      await writer.sessions.destroy(deleting);
      expect([shown(await get("c")), await writer.sessions.renew(deleting)]).toEqual(["c absent", false]);
      expect(await failure(op("lock", "a", { session: next.id }))).toBe("LOCK_DELAYED");
      expect(await failure(op("lock", "c", { session: next.id }))).toBeUndefined();
    });

    test.each([false, true])("thousands of keys are freed under one index (deleted: %s)", async (deletesKeys) => {
      const { writer, reader, session, failure, get } = await open();
      const [holder, next] = [await session({ deletesKeys, delayMs: 60_000 }), await session()];
      const keys = Array.from({ length: 2000 }, (_, n) => `held/${n}`);
      const value = Buffer.alloc(600, "v");
      for (const half of [keys.slice(0, 1000), keys.slice(1000)])
        await writer.transact(half.map((key) => op("lock", key, { session: holder.id, value })));
      await writer.sessions.destroy(holder);
      const { index } = await reader.sessions.all();
      const rows = await Promise.all(keys.map((key) => get(key)));
      const states = rows.map(
        ({ entry, ...row }) => `${row.index} ${entry ? entry.session + String(entry.value.length) : "gone"}`,
      );
      expect(new Set(states)).toEqual(new Set([`${index} ${deletesKeys ? "gone" : 600}`]));
      expect(await failure(op("lock", "held/1999", { session: next.id }))).toBe("LOCK_DELAYED");
    });

    test("a sweep ends only the sessions that are overdue", async () => {
      const { writer, reader, session } = await open();
      const lasting = [await session({ lifeMs: 600_000 }), await session()];
      await session({ lifeMs: 1 });
      await vi.waitFor(async () => {
        await writer.sweep(60_000);
        expect((await reader.sessions.all()).sessions.sort((a, b) => a.index - b.index)).toEqual(lasting);
      }, 10_000);
      for (const one of lasting) expect(await writer.sessions.renew(one)).toBe(true);
    });
  });

  describe("ACLs and scopes", () => {
    test("tokens are found by id and digest, and policies by id and name, until they are deleted", async () => {
      const {
        other: { acls },
        reader,
        edit,
      } = await open();
      const epoch = await edit(["put", "policies", POLICY], ["put", "tokens", TOKEN]);
      expect((await reader.get(DEFAULT_SCOPE, "a")).revision.aclEpoch).toBe(epoch);
      for (const by of [{ digest: "d1" }, { accessorId: "t1" }]) {
        expect(await acls.credential(by)).toEqual({ epoch, token: TOKEN, roles: [], policies: [POLICY] });
      }
      expect([await acls.all("tokens"), await acls.count("tokens")]).toEqual([[TOKEN], 1]);

      const renamed = { ...POLICY, name: "writers" };
      const later = await edit(
        ["delete", "policies", POLICY],
        ["put", "policies", renamed],
        ["delete", "tokens", TOKEN],
      );
      expect(later).toBeGreaterThan(epoch);
      expect(await acls.credential({ digest: "d1" })).toEqual({
        epoch: later,
        token: undefined,
        roles: [],
        policies: [],
      });
      const found = [
        acls.get("policies", "p1"),
        ...["writers", "readers"].map((name) => acls.policyByName(DEFAULT_SCOPE, name)),
      ];
      expect(await Promise.all(found)).toEqual([renamed, renamed, undefined]);
    });

    test("a credential has its roles, and each of their policies once", async () => {
      const { other, edit } = await open();
      const second = { ...POLICY, id: "p2", name: "second" };
      const role = {
        ...DEFAULT_SCOPE,
        ...RECORD,
        id: "r1",
        name: POLICY.name,
        policyIds: ["p1", "p2"],
        serviceIdentities: [],
      };
      await edit(
        ["put", "policies", POLICY],
        ["put", "policies", second],
        ["put", "roles", role],
        ["put", "tokens", { ...TOKEN, roleIds: ["gone", "r1"] }],
      );
      const { acls } = other;
      expect(await acls.credential({ digest: "d1" })).toMatchObject({ roles: [role], policies: [POLICY, second] });
      const named = [
        await acls.roleByName(DEFAULT_SCOPE, role.name),
        await acls.policyByName(DEFAULT_SCOPE, role.name),
      ];
      expect(named).toEqual([role, POLICY]);
    });

    test("concurrent changes through two replicas lose no update", async () => {
      const { store, other } = await open();
      const append = ({ acls }: KvStore) =>
        acls.change(async () => {
          const rules = `${(await acls.get("policies", "p1"))?.rules ?? ""}x`;
          return { edits: [["put", "policies", { ...POLICY, rules }]], result: undefined };
        });
      await Promise.all([store, other, store, other, store, other].map(append));
      expect((await store.acls.get("policies", "p1"))?.rules).toBe("xxxxxx");
    });

    test.each(["team", "*"])("a purge of the namespace %s empties only a scope that was deleted", async (namespace) => {
      const { store, writer, reader, edit, list, session } = await open();
      const scope = { partition: "part", namespace: "team" };
      const deleted = { ...scope, namespace, deleteIndex: 5 };
      await edit(["put", "scopes", { ...scope, ...RECORD }]);
      await writer.transact([set("a", "kept"), set("a", "purged", { scope })]);
      await session(scope);
      expect([await writer.purge(deleted), await list(under("", scope))]).toEqual([false, ["a=purged"]]);

      await edit(["delete", "scopes", { ...scope, ...RECORD }], ["put", "deletedScopes", deleted]);
      expect([await store.acls.all("deletedScopes"), await store.acls.get("deletedScopes", deleted)]).toEqual([
        [deleted],
        deleted,
      ]);
      while (await writer.purge(deleted));
      expect([await list(under("", scope)), await list(under(""))]).toEqual([[], ["a=kept"]]);
      expect((await reader.sessions.all()).sessions).toEqual([]);
    });
  });

  describe("quotas", () => {
    const inTeam = (key: string, text = "") => set(key, text, { scope: TEAM });
    const limited = (maxKeys: number, maxBytes: number, modifyIndex = 2): AclEdit => [
      "put",
      "scopes",
      { ...TEAM, ...RECORD, modifyIndex, quota: { maxKeys, maxBytes } },
    ];

    test("writes at once through two replicas never pass a quota", async () => {
      const { writer, reader, edit } = await open();
      await edit(limited(10, 0));
      const writes = Array.from({ length: 40 }, (_, i) => {
        const store = i % 2 === 0 ? writer : reader;
        return refusalOf(
          i % 4 < 2 ? store.write(inTeam(`k${10 + i}`, "v")) : store.transact([inTeam(`k${10 + i}`, "v")]),
        );
      });
      expect((await Promise.all(writes)).filter((reason) => reason === "QUOTA_EXCEEDED")).toHaveLength(30);
      expect(await reader.usage(TEAM)).toEqual({ keys: 10, bytes: 40 });
    });

    test("what was there counts, and a namespace that is over its quota can only shrink", async () => {
      const { writer, reader, edit, session } = await open();
      await edit(limited(0, 1000));
      await writer.write(inTeam("é", "12345678"));
      await edit(["put", "scopes", { ...TEAM, ...RECORD, modifyIndex: 3 }]);
      const holder = await session({ ...TEAM, deletesKeys: true });
      await writer.write({ ...inTeam("b", "123456789"), verb: "lock", session: holder.id });
      await edit(limited(0, 10, 4));
      expect(await reader.usage(TEAM)).toEqual({ keys: 2, bytes: 20 });

      expect(await refusalOf(writer.transact([set("outside"), inTeam("é", "123456789")]))).toBe("QUOTA_EXCEEDED");
      expect((await reader.get(DEFAULT_SCOPE, "outside")).row.entry).toBeUndefined();
      await writer.write(inTeam("é", "1234567"));
      await writer.transact([inTeam("c", "1"), op("delete", "é", { scope: TEAM })]);
      await writer.sessions.destroy(holder);
      await writer.write(inTeam("d", "1234567"));
      expect([await reader.usage(TEAM), await refusalOf(writer.write(inTeam("e")))]).toEqual([
        { keys: 2, bytes: 10 },
        "QUOTA_EXCEEDED",
      ]);
    });
  });

  describe("contents", () => {
    const ROOM = { maxBytes: Infinity };

    test("replacing them is one write, in which only what differs gets a new index", async () => {
      const { store, other, writer, reader, edit, get, list, fill, session } = await open();
      const team: AclEdit = ["put", "scopes", { ...TEAM, ...RECORD, quota: { maxKeys: 5, maxBytes: 0 } }];
      await edit(["put", "policies", POLICY], ["put", "tokens", TOKEN], team);
      const holder = await session({ lifeMs: 60_000 });
      await writer.transact([
        set("same", "1"),
        set("a b", "old", { flags: 2n ** 64n - 1n }),
        set("t", "1", { scope: TEAM }),
      ]);
      await writer.write(op("lock", "held", { session: holder.id }));
      await fill("many/", 200);
      const [before, same] = [await list(under("")), await get("same")];
      await expect(other.contents(["dc1"], { maxBytes: 100 })).rejects.toThrow(NeedsRoom);
      const contents = await other.contents(["dc1", "dc2"], ROOM);

      await edit(["delete", "tokens", TOKEN]);
      await writer.sessions.destroy(holder);
      await writer.transact([
        set("a b", "new"),
        set("later"),
        set("u", "2", { scope: TEAM }),
        op("delete-tree", "many/"),
      ]);
      const { index: last } = (await reader.get(DEFAULT_SCOPE, "")).revision;
      await store.replace(contents);

      expect([await list(under("")), await get("same")]).toEqual([before, same]);
      const indexes = new Set(
        await Promise.all(["a b", "later", "held", "many/1199"].map(async (key) => (await get(key)).index)),
      );
      expect([...indexes].map((index) => index > last)).toEqual([true]);
      expect((await get("a b")).entry?.flags).toBe(2n ** 64n - 1n);
      expect(await other.acls.credential({ digest: "d1" })).toMatchObject({ token: TOKEN, policies: [POLICY] });
      expect([await reader.usage(TEAM), await writer.sessions.renew(holder)]).toEqual([{ keys: 1, bytes: 2 }, true]);
      await writer.sessions.destroy(holder);
      expect((await get("held")).entry?.session).toBe("");
    });

    test("later indexes are above those of contents from another store", async () => {
      const { store, writer } = await open();
      const index = (Date.now() + 60_000) * 1000;
      const entry = {
        scope: DEFAULT_SCOPE,
        key: "a",
        createIndex: index,
        lockIndex: 0,
        flags: 0n,
        session: "",
        value: Buffer.of(1),
      };
      await store.replace({ index, acls: [], datacenters: new Map([["dc1", { entries: [entry], sessions: [] }]]) });
      expect((await writer.write(set("b"))).index).toBeGreaterThan(index);
    });
  });
}
