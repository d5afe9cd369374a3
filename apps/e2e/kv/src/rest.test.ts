import { gzipSync } from "node:zlib";
import { KvService, Selection } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { eventually, request, startServe } from "@hexad/testing";
import { shared } from "@hexad/testing/vitest";
import { describe, expect, test } from "vitest";
import { Api, base64, block, newPrefix, rule, untilWaiting } from "./api.ts";

const server = shared(() => startServe(["kv"], { HEXAD_KV_DATACENTERS: "dc1,dc2" }));
const admin = async () => Api.of(await server());
const numbered = (prefix, count) => Array.from({ length: count }, (_, n) => prefix + String(n).padStart(5, "0"));

describe("bad input is refused, and writes nothing", () => {
  const set = (fields) => [{ KV: { Verb: "set", Key: "good" } }, { KV: { Verb: "set", Key: "bad", ...fields } }];
  test.each([
    ["PUT /kv//a", "v", 400],
    ["PUT /kv/%2Fa", "v", 400],
    ["PUT /kv/a/%2E%2E/b", "v", 400],
    ["PUT /kv/a%7F", "v", 400],
    ["PUT /kv/%C3", "v", 400],
    ["PUT /kv/%ED%A0%80", "v", 400],
    [`PUT /kv/${"%C3%A9".repeat(2049)}`, "v", 400],
    ["PUT /kv/a?cas=x&cas=0", "v", 400],
    ["PUT /kv/a?cas=18446744073709551616", "v", 400],
    ["PUT /kv/a?ns=a%00b", "v", 400],
    ["PUT /kv/a?partition=nowhere", "v", 400],
    ["PUT /kv/a?acquire=", "v", 500],
    ["PUT /kv/a?acquire=%00%0A", "v", 500],
    ["DELETE /kv?recurse", undefined, 400],
    ["DELETE /kv/a/..?recurse", undefined, 400],
    ["DELETE /kv/?recurse=false", undefined, 400],
    ["DELETE /kv/?recursive=true", undefined, 400],
    ["DELETE /kv/?recurse&ns=*", undefined, 400],
    ["PUT /txn", set({ Key: "a\nb" }), 400],
    ["PUT /txn", set({ Key: "\ud800" }), 400],
    ["PUT /txn", set({ Value: "blue-green" }), 400],
    ["PUT /txn", set({ Value: "hello world" }), 400],
    ["PUT /txn", set({ Value: [256] }), 400],
    ["PUT /txn", set({ Vaule: "YQ==" }), 400],
    ["PUT /txn", set({ Flags: -1 }), 400],
    ["PUT /txn", set({ Flags: 1.5 }), 400],
    ["PUT /txn", '[{"KV":{"Verb":"set","Key":"a","Flags":18446744073709551616}}]', 400],
    ["PUT /txn", set({ Namespace: "nowhere" }), 400],
    ["PUT /txn", set({ Key: "" }), 409],
    ["PUT /txn", [null], 400],
    ["PUT /txn", [{ ...set({})[0], Node: { Verb: "set" } }], 400],
    ["PUT /txn", [{ ...set({})[0], check: {} }], 400],
    ["PUT /txn", [{ KV: { Verb: "get", Key: "absent" }, Node: null, Service: null, Check: null }], 409],
    ["PUT /session/create", { TTL: "soon" }, 500],
    ["PUT /session/create", { LockDelay: "soon" }, 400],
    ["PUT /session/create", { Checks: ["web"] }, 400],
    ["PUT /session/create", { ServiceChecks: [{ ID: "web" }] }, 400],
    ["PUT /session/create", { Name: "\ud800" }, 400],
    ["PUT /session/create?ns=nowhere", {}, 400],
    ["PUT /session/renew/x", undefined, 400],
    ["PUT /acl/policy", { Name: "a", Rules: 'kye "a" { policy = "deny" }' }, 400],
    ["PUT /acl/policy", { Name: "a", Rules: "#".repeat(524_289) }, 413],
    ["PUT /acl/policy", { Name: "global-management" }, 409],
    ["PUT /acl/token", { SecretID: "short" }, 400],
    ["PUT /acl/token", { AccessorID: "00000000-0000-0000-0000-000000000003" }, 400],
    ["PUT /acl/token", { Policies: [{ Name: "none" }] }, 400],
    ["PUT /acl/token", { Roles: [{ Name: "admins" }] }, 400],
    ["PUT /acl/token", { ExpirationTTL: "1s" }, 400],
    ["PUT /acl/token", { ExpirationTTL: 3600 }, 400],
    ["DELETE /acl/policy/readers", undefined, 400],
    ["DELETE /acl/token/deploy", undefined, 400],
    ["PUT /acl/token", { Description: "\udc00" }, 400],
    ["DELETE /acl/token/00000000-0000-0000-0000-000000000002", undefined, 400],
    ["DELETE /acl/policy/00000000-0000-0000-0000-000000000001", undefined, 400],
    ["PUT /namespace", { Name: "not a label" }, 400],
    ["DELETE /namespace/default", undefined, 400],
    ["GET /kv/?keys&limit=10001", undefined, 400],
    ["GET /kv/?keys&limit=1&index=5", undefined, 400],
    ["GET /kv/a?keys&limit=1&after=b", undefined, 400],
  ])("case %#", async (line, body, status) => {
    const api = await admin();
    await api.put("present");
    const indexes = async () => [
      (await api.send("GET /kv/?keys&limit=1")).index,
      (await api.send("GET /acl/policies")).index,
    ];
    const before = await indexes();
    const answer = await api.send(line, body);
    expect([answer.status, await indexes()], `${line.slice(0, 60)}: ${answer.text}`).toEqual([status, before]);
  });
});

describe("the wire", () => {
  test.each([
    ["/v1/kv//a?raw", "/v1/kv/a?raw"],
    ["/v1/kv/a%2F%2Fb%20c/", "/v1/kv/a/b%20c/"],
    ["/v1/kv/a/./b/../c", "/v1/kv/a/c"],
    ["/v1/kv?keys", "/v1/kv/?keys"],
    ["//v1/kv/a", "/v1/kv/a"],
    ["/v1/kv/../../\\elsewhere.example", "/%5celsewhere.example"],
  ])("GET %s redirects to %s", async (path, location) => {
    expect(await (await server()).request(path)).toMatchObject({ status: 301, headers: { location } });
  });

  test.each(["/kv/a", "/v1/v1/kv/a", "/consul/v1/kv/a"])("GET %s is an error, and not an absent key", async (path) => {
    expect((await (await server()).request(path)).status).toBe(400);
  });

  test.each([
    "GET /agent/members",
    "GET /connect/ca/roots",
    "PUT /event/fire/deploy",
    "GET /operator/raft/configuration",
    "GET /query",
    "GET /session",
  ])("%s, which only Consul has, is 501 in plain text", async (line) => {
    const { status, headers } = await (await admin()).send(line);
    expect([status, headers["content-type"]]).toEqual([501, expect.stringMatching(/^text\/plain/)]);
  });

  test.each([[[104, 105]], ["aG\r\nk=\n"]])("a transaction's value may be written as %j", async (Value) => {
    const [api, Key] = [await admin(), `${newPrefix()}a`];
    await api.txn([{ Verb: "set", Key, Value }]);
    expect((await api.send(`GET /kv/${Key}?raw`)).text).toBe("hi");
  });

  test("an unknown field of a session is ignored, as Consul ignores it", async () => {
    expect(await (await admin()).status("PUT /session/create", { Name: "a", Owner: "me" })).toBe(200);
  });

  test("of a parameter that is given twice, the first counts", async () => {
    const [api, key] = [await admin(), `${newPrefix()}a`];
    await api.put(`${key}?flags=1&flags=2&cas=0&cas=5`);
    expect(await api.entry(`${key}?index=1&index=${2 ** 53}`)).toMatchObject({ Flags: 1 });
  });

  test("a body is stored as sent whatever its headers say, and a raw answer cannot run in a browser", async () => {
    const [api, packed] = [await admin(), gzipSync("<script>")];
    await api.send("PUT /kv/packed", packed, { "content-encoding": "gzip", "content-type": "application/json" });
    expect(await api.send("GET /kv/packed?raw")).toMatchObject({
      bytes: packed,
      headers: { "x-content-type-options": "nosniff", "content-security-policy": "sandbox" },
    });
  });

  test("pretty indents, and changes no flag or text", async () => {
    const api = await admin();
    await api.put(`pretty/${encodeURIComponent('{"a":[],}')}?flags=18446744073709551615`);
    const [plain, { text }] = [
      await api.ok("GET /kv/pretty/?recurse"),
      await api.send("GET /kv/pretty/?recurse&pretty"),
    ];
    expect(text).toBe(`${JSON.stringify(plain, null, 4)}\n`.replace("18446744073709552000", "18446744073709551615"));
    expect(await api.ok("GET /kv/pre?keys&seperator=/")).toContain("pretty/");
  });

  test.each([
    [5, 5e9],
    [1000, 1000],
    ["2m", 120e9],
    [null, 15e9],
  ])("a lock delay of %j is %i ns", async (lockdelay, nanos) => {
    const api = await admin();
    const { ID } = await api.ok("PUT /session/create", { lockdelay, checks: ["serfHealth"], node: "", ttl: "0s" });
    expect(await api.ok(`GET /session/info/${ID}`)).toMatchObject([{ LockDelay: nanos, Node: "hexad", TTL: "0s" }]);
  });

  test("OpenAPI has Consul's parameters, and not the fields of the RPC", async () => {
    const { paths } = (await (await server()).request("/openapi.json")).json();
    const inQuery = paths["/v1/kv/{key}"].delete.parameters.filter((parameter) => parameter.in === "query");
    expect(
      inQuery
        .map(({ name }) => name)
        .sort()
        .join(" "),
    ).toBe("cas dc ns partition pretty recurse return-index token");
  });

  test("logs and metrics hold no value or secret, and only audit events hold a key", async () => {
    const [hexad, user] = [await server(), await (await admin()).user(rule("key_prefix", "", "write"))];
    await user.put(`private-key?token=${user.token}`, "private-value");
    await eventually(() => hexad.child.stdout.includes(user.accessor));
    const told = hexad.child.stdout + hexad.child.stderr + (await request(hexad.info.opsUrl, "/metrics")).text;
    expect(told).not.toMatch(new RegExp(`private-value|${user.token}|${hexad.info.adminToken}`));
    expect(told.replace(/^.*"audit":true.*$/gm, "")).not.toContain("private-key");
  });
});

test("each datacenter has its own keys and sessions", async () => {
  const [api, key] = [await admin(), `${newPrefix()}a`];
  const { answer } = await block(await server(), api, `/kv/${key}?dc=dc2&raw`);
  await api.put(key, "one");
  expect(await api.status(`PUT /kv/${key}?dc=dc2&acquire=${await api.session()}`)).toBe(500);
  await api.put(`${key}?dc=dc2`, "two");
  expect([(await answer).text, (await api.send(`GET /kv/${key}?raw`)).text]).toEqual(["two", "one"]);
});

test("ending a session frees, under one index, only the keys that it still holds, and wakes session watchers", async () => {
  const [api, prefix] = [await admin(), newPrefix()];
  const session = await api.session({ Behavior: "delete" });
  for (const name of ["held", "also", "released", "replaced"]) await api.put(`${prefix}${name}?acquire=${session}`);
  await api.put(`${prefix}released?release=${session}`);
  await api.txn([
    { Verb: "delete", Key: `${prefix}replaced` },
    { Verb: "set", Key: `${prefix}replaced` },
  ]);
  const { answer } = await block(await server(), api, `/session/info/${session}`);
  await api.ok(`PUT /session/destroy/${session.toUpperCase()}`);

  const { index, text } = await answer;
  expect([text, await api.ok(`GET /kv/${prefix}?keys`)]).toEqual(["[]", [`${prefix}released`, `${prefix}replaced`]]);
  for (const name of ["held", "also"])
    expect(await api.send(`GET /kv/${prefix}${name}`)).toMatchObject({ status: 404, index });
});

test("return-index gives the index for the next cas, and only when asked", async () => {
  const [api, key] = [await admin(), `${newPrefix()}a`];
  const indexOf = async (line, body?) => (await api.send(line, body)).headers["x-store-index"];
  expect(await indexOf(`PUT /kv/${key}`, "1")).toBeUndefined();
  const written = await indexOf(`PUT /kv/${key}?return-index`, "2");
  expect(await indexOf(`PUT /kv/${key}?return-index&cas=${written}`, "2")).toBe(written);
  expect(await indexOf(`PUT /kv/${key}?return-index&cas=0`, "3")).toBeUndefined();
  expect(await indexOf(`DELETE /kv/${key}?return-index&cas=${written}`)).toBe(await indexOf(`GET /kv/${key}`));
});

describe("large prefixes", () => {
  async function pages(api, target, limit) {
    const found = [];
    for (let after = ""; after !== undefined;) {
      const answer = await api.send(`GET /kv/${target}&limit=${limit}&after=${after}`);
      found.push(answer.json());
      after = answer.headers["x-store-next-after"];
    }
    return found;
  }

  test("pages add up to the unpaged answer, folded or filtered", async () => {
    const [api, prefix] = [await admin(), newPrefix()];
    const names = [
      "a",
      "a/",
      "a b+c&d",
      "é/1",
      "😀",
      ...numbered("a/", 1200),
      ...numbered("hidden/", 1200),
      ...numbered("z", 5),
    ];
    await api.fill(names.map((name) => prefix + name));
    const user = await api.user(rule("key_prefix", prefix, "read") + rule("key_prefix", `${prefix}hidden/`, "deny"));
    for (const caller of [api, user]) {
      for (const [query, limit] of [
        ["keys", 700],
        ["recurse", 1100],
        ["keys&separator=/", 1],
        ["keys&separator=/", 3],
      ]) {
        const found = await pages(caller, `${prefix}?${query}`, limit);
        expect(found.flat()).toEqual(await caller.ok(`GET /kv/${prefix}?${query}`));
        expect(found.slice(0, -1).map(({ length }) => length)).toEqual(found.slice(1).map(() => limit));
      }
    }
  });

  test("a listing that keeps changing says what its pages say, on the HTTP/1.1 fast path and off it", async () => {
    const [api, prefix] = [await admin(), newPrefix()];
    const keys = numbered(prefix, 300);
    await api.fill(keys);
    for (const [round, connection] of ["close", "keep-alive", "close", "keep-alive", "keep-alive"].entries()) {
      await api.put(keys[round * 70], `round ${round}`);
      const headers = { connection, "x-consul-token": api.token };
      const list = async () => (await (await server()).request(`/v1/kv/${prefix}?recurse`, { headers })).json();
      const paged = (await pages(api, `${prefix}?recurse`, 100)).flat();
      expect([await list(), await list()]).toEqual([paged, paged]);
    }
  });

  test("a listing that is sent in parts says what its pages say, over REST and RPC, also after a change", async () => {
    const [hexad, api, prefix] = [await server(), await admin(), newPrefix() + "long".repeat(250)];
    const names = ["a", ...numbered("a/", 400), ...numbered("hidden/", 1100), ...numbered("z", 200)];
    await api.fill(names.map((name) => prefix + name));
    const user = await api.user(rule("key_prefix", prefix, "read") + rule("key_prefix", `${prefix}hidden/`, "deny"));
    for (const caller of [api, user]) {
      for (const query of ["recurse", "keys", "keys&separator=/", "recurse&pretty"]) {
        const { json, headers } = await caller.send(`GET /kv/${prefix}?${query}`);
        const paged = (await pages(caller, `${prefix}?${query}`, 1000)).flat();
        expect(JSON.stringify(json()) === JSON.stringify(paged), query).toBe(true);
        expect(headers["transfer-encoding"]).toBe("chunked");
        expect(headers["x-consul-results-filtered-by-acls"]).toBe(caller === user ? "true" : undefined);
      }
      const keys = await caller.ok(`GET /kv/${prefix}?keys`);
      const kv = hexad.client(KvService, "grpc", { "x-consul-token": caller.token });
      const { entries } = await kv.read({ key: prefix, selection: Selection.PREFIX });
      const overRpc = await kv.read({ key: prefix, selection: Selection.NAMES });
      const everywhere = await caller.ok(`GET /kv/${prefix}?keys&ns=*`);
      expect([entries.map(({ key }) => key), overRpc.names, everywhere]).toEqual([keys, keys, keys]);
      await api.txn([
        { Verb: "delete", Key: `${prefix}a` },
        { Verb: "set", Key: `${prefix}b` },
      ]);
    }
    const outsider = await api.user(rule("key", `${prefix}absent`, "read"));
    expect(await outsider.status(`GET /kv/${prefix}?recurse`)).toBe(404);
  });

  test("large values come whole, and end a page early", async () => {
    const [api, prefix] = [await admin(), newPrefix()];
    const values = [0, 1, 2, 3, 4, 5, 6, 7].map((n) => Buffer.alloc(524_288, n));
    for (const [n, value] of values.entries()) await api.put(prefix + n, value);
    for (const query of ["", "&pretty"]) {
      const entries = await api.ok(`GET /kv/${prefix}?recurse${query}`);
      const { Results } = (await api.txn([{ Verb: "get-tree", Key: prefix }], `?${query}`)).json();
      for (const found of [entries, Results.map(({ KV }) => KV)]) {
        expect(found.map(({ Value }, n) => Value === base64(values[n]))).toEqual(values.map(() => true));
      }
    }
    expect((await pages(api, `${prefix}?recurse`, 100)).map(({ length }) => length)).toEqual([6, 2]);
  });

  test("a transaction takes more keys than Lua can unpack, and is refused past its limit", async () => {
    const [api, prefix] = [await admin(), newPrefix()];
    await api.fill([...numbered(`${prefix}a`, 9000), ...numbered(`${prefix}b`, 1001)]);
    expect((await api.txn([{ Verb: "get-tree", Key: `${prefix}a` }])).json().Results).toHaveLength(9000);
    expect(
      (
        await api.txn([
          { Verb: "delete", Key: `${prefix}c` },
          { Verb: "get-tree", Key: prefix },
        ])
      ).status,
    ).toBe(413);
    expect(await api.ok(`DELETE /kv/${prefix}?recurse`)).toBe(true);
    expect(await api.status(`GET /kv/${prefix}?keys`)).toBe(404);
  });
});

test("a transaction cannot go through a tree again and again", async () => {
  await using hexad = await startServe(["kv"], { HEXAD_KV_MAX_DELETE_KEYS: "400" });
  const api = Api.of(hexad);
  await api.fill(Array.from({ length: 200 }, (_, i) => `t/${i}`));
  expect((await api.txn(Array(64).fill({ Verb: "delete-tree", Key: "t/" }))).status).toBe(413);
  expect(await api.ok("GET /kv/t/?keys")).toHaveLength(200);
});

test("each configured limit holds at its value and refuses one more", async () => {
  await using hexad = await startServe(["kv"], {
    HEXAD_KV_MAX_LIST_KEYS: "3",
    HEXAD_KV_MAX_LIST_BYTES: "100",
    HEXAD_KV_MAX_DELETE_KEYS: "3",
    HEXAD_KV_MAX_WAITING: "1",
    HEXAD_KV_MAX_TXN_OPERATIONS: "128",
    HEXAD_KV_RPM: "1",
  });
  const api = Api.of(hexad);
  const statuses = (...lines) => Promise.all(lines.map((line) => api.status(line)));
  await api.fill(["a/1", "a/2", "a/3", "b"]);
  expect(await statuses("GET /kv/a/?recurse", "GET /kv/?keys", "GET /kv/?keys&limit=9", "DELETE /kv/?recurse")).toEqual(
    [200, 413, 200, 413],
  );
  await api.put("a/1", "x".repeat(100));
  expect(await statuses("GET /kv/a/?recurse", "GET /kv/a/?keys", "GET /kv/b")).toEqual([413, 200, 200]);
  expect(await statuses("DELETE /kv/a/?recurse")).toEqual([200]);
  const gets = (length) => api.txn(Array.from({ length }, () => ({ Verb: "get", Key: "b" })));
  expect([(await gets(128)).status, (await gets(129)).status]).toEqual([200, 413]);

  const gone = new AbortController();
  const { index } = await api.send("GET /kv/b");
  const blocked = fetch(`${api.url}/v1/kv/b?index=${index}&token=${api.token}`, { signal: gone.signal }).catch(
    () => "gone",
  );
  await untilWaiting(hexad, 1);
  expect(await statuses(`GET /kv/b?index=${index}`, "GET /kv-watch/", "GET /kv/b")).toEqual([429, 429, 200]);
  gone.abort();
  await Promise.all([blocked, untilWaiting(hexad, 0)]);

  const [one, other] = [await api.user(rule("session_prefix", "", "write")), await api.user("")];
  const session = await one.session({ TTL: "10s" });
  expect(await one.send("GET /session/list")).toMatchObject({
    status: 429,
    headers: { "retry-after": expect.any(String) },
  });
  expect([await one.status(`PUT /session/renew/${session}`), await other.status("GET /session/list")]).toEqual([
    200, 200,
  ]);
});
