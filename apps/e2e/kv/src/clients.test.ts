import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { provideProgram } from "@hexad/programs";
import {
  Child,
  consulEnv,
  consulProgram,
  eventually,
  LocalConsul,
  needProgram,
  repositoryRoot,
  startServe,
  TempDir,
} from "@hexad/testing";
import { shared } from "@hexad/testing/vitest";
import Consul from "consul";
import { describe, expect, test } from "vitest";
import { curlProgram } from "@hexad/testing/programs";
import { Api, base64, newPrefix, rule, untilWaiting } from "./api.ts";
import { tofuProgram } from "./programs.ts";

const server = shared(() => startServe(["kv"]));

async function consul(args, token?) {
  const [program, { info }] = await Promise.all([consulProgram(), server()]);
  return new Child(program.path, args, { env: consulEnv(program, info.httpUrl, token ?? info.adminToken) });
}
const output = async (args, { input = "", token = undefined } = {}) => (await consul(args, token)).output(input);

describe("the consul command", { timeout: 300_000 }, () => {
  test("kv puts, gets, lists, checks and deletes", async () => {
    const kv = async (...args) => (await output(["kv", ...args])).trim();
    await kv("put", "-flags=18446744073709551615", "cli/a", "1");
    await kv("put", "cli/dir/b c", "2");
    expect(await kv("get", "cli/a")).toBe("1");
    expect(await kv("get", "-recurse", "cli/")).toBe("cli/a:1\ncli/dir/b c:2");
    expect(await kv("get", "-keys", "cli/")).toBe("cli/a\ncli/dir/");
    expect(await kv("get", "-keys")).toBe("cli/");

    const details = await kv("get", "-detailed", "cli/a");
    expect(details).toMatch(/^Flags +18446744073709551615$/m);
    const cas = ["put", "-cas", `-modify-index=${/^ModifyIndex +(\d+)/m.exec(details)[1]}`, "cli/a"];
    await kv(...cas, "first");
    await expect(kv(...cas, "second")).rejects.toThrow("CAS failed");
    await kv("delete", "-recurse", "cli/dir");
    expect(await kv("get", "-recurse")).toBe("cli/a:first");
    await expect(kv("get", "cli/dir/b c")).rejects.toThrow("No key exists");
  });

  test("watch runs its handler for each change under a prefix", async () => {
    const [api, prefix] = [Api.of(await server()), newPrefix()];
    await api.put(`${prefix}a`, "one");
    await using watch = await consul(["watch", "-type=keyprefix", `-prefix=${prefix}`, "cat"]);
    const seen = () =>
      watch.stdout
        .split("\n")
        .slice(0, -1)
        .map((line) => (JSON.parse(line) ?? []).map(({ Value }) => Value));
    await watch.until(() => seen().length === 1);
    await api.put(`${prefix}b`, "two");
    await watch.until(() => seen().length === 2);
    await api.ok(`DELETE /kv/${prefix}a`);
    await watch.until(() => seen().length === 3);
    expect(seen()).toEqual([[base64("one")], [base64("one"), base64("two")], [base64("two")]]);
  });

  test.each([1, 2])("lock -n %i lets that many run, and the next when one ends", async (slots) => {
    const [hexad, prefix] = [await server(), newPrefix()];
    await using files = new TempDir();
    const job = (n) => `echo running; until [ -e ${files.join(`done-${n}`)} ]; do sleep 0.05; done`;
    await untilWaiting(hexad, 0);
    const locks = await Promise.all([0, 1, 2].map((n) => consul(["lock", "-n", `${slots}`, prefix, job(n)])));
    const finish = (n) => (files.write(`done-${n}`, ""), locks[n].finished);
    const started = () => [0, 1, 2].filter((n) => locks[n].stdout.includes("running"));
    try {
      await eventually(() => started().length >= slots);
      // Holders watch their lock, and the others wait for it.
      await untilWaiting(hexad, 3);
      expect(started()).toHaveLength(slots);
      expect((await finish(started()[0])).code).toBe(0);
      await eventually(() => started().length > slots);
      expect(started()).toHaveLength(slots + 1);
    } finally {
      expect((await Promise.all([0, 1, 2].map(finish))).map(({ code }) => code)).toEqual([0, 0, 0]);
    }
    expect((await Api.of(hexad).send(`GET /kv/${prefix}?recurse`)).text).not.toContain('"Session"');
  });

  test("acl manages policies and tokens, which then bind kv", async () => {
    const acl = (...args) => output(["acl", ...args]);
    const field = (text, name) => new RegExp(`^${name}: +(\\S+)`, "m").exec(text)[1];
    const policy = field(
      await acl("policy", "create", "-name=app", `-rules=${rule("key_prefix", "app/", "read")}`),
      "ID",
    );
    const created = await acl("token", "create", "-policy-name=app", "-description=first", "-expires-ttl=1h");
    const [accessor, token] = [field(created, "AccessorID"), field(created, "SecretID")];
    const write = () => output(["kv", "put", "app/a", "1"], { token });

    await expect(write()).rejects.toThrow("403 (Permission denied");
    await acl("policy", "update", `-id=${policy}`, `-rules=${rule("key_prefix", "app/", "write")}`);
    expect(await write()).toContain("Success");
    expect(await acl("policy", "read", "-name=app")).toContain('policy = "write"');
    expect(await acl("policy", "list")).toMatch(/global-management:[^]*app:/);

    await acl("token", "update", `-id=${accessor.slice(0, 8)}`, "-description=second", "-merge-policies");
    expect(await output(["acl", "token", "read", "-self"], { token })).toMatch(
      new RegExp(`second[^]*Expiration Time[^]*${policy} - app`),
    );
    expect(await acl("token", "read", `-id=${accessor}`)).not.toContain(token);
    expect(await acl("token", "list")).toContain(accessor);

    await acl("policy", "delete", "-name=app");
    await expect(write()).rejects.toThrow("403 (Permission denied");
    await acl("token", "delete", `-id=${accessor}`);
    await expect(write()).rejects.toThrow("403 (ACL not found)");
    await expect(acl("bootstrap")).rejects.toThrow("ACL bootstrap no longer allowed");
  });
});

test("the npm client reads, writes, locks, transacts and watches", async () => {
  const { httpUrl, adminToken } = (await server()).info;
  const client = new Consul({ host: "127.0.0.1", port: new URL(httpUrl).port, defaults: { token: adminToken } });
  const key = `${newPrefix()}a/b`;
  expect(await client.status.leader()).toBe("hexad:8300");
  expect(await client.kv.get(key)).toBeUndefined();

  const watch = client.watch({ method: client.kv.get, options: { key } });
  try {
    expect((await once(watch, "change"))[0]).toBeUndefined();
    const changed = once(watch, "change");
    const { ID } = await client.session.create({ ttl: "30s", lockdelay: "0s", behavior: "delete" });
    expect(await client.kv.set({ key, value: "mine", acquire: ID, flags: 7 })).toBe(true);
    expect((await changed)[0]).toMatchObject({ Key: key, Value: "mine", Session: ID, Flags: 7 });
    // This client turns `false` into undefined, from Consul too.
    expect(await client.kv.set({ key, value: "late", cas: 0 })).toBeUndefined();
    expect((await client.kv.get(key)).Value).toBe("mine");
    expect(await client.kv.keys(key.slice(0, -1))).toEqual([key]);
    expect(await client.session.renew(ID)).toMatchObject([{ ID, TTL: "30s" }]);
    const { Results } = await client.transaction.create([{ KV: { Verb: "get", Key: key } }]);
    expect(Results).toMatchObject([{ KV: { Value: base64("mine") } }]);

    const deleted = once(watch, "change");
    await client.session.destroy(ID);
    expect((await deleted)[0]).toBeUndefined();
  } finally {
    watch.end();
    client.destroy();
  }
});

test("OpenTofu keeps a state of over 512 KiB, under a lock", { timeout: 400_000 }, async () => {
  const tofu = await needProgram(tofuProgram());
  const api = Api.of(await server());
  const user = await api.user(rule("key_prefix", "tofu/", "write") + rule("session_prefix", "", "write"));
  await using files = new TempDir();
  files.write(
    "main.tf",
    `terraform {
       backend "consul" {
         address = "${new URL(api.url).host}"
         scheme  = "http"
         path    = "tofu/state"
       }
     }
     output "blob" { value = file("blob.txt") }`,
  );
  const env = {
    ...consulEnv(tofu, api.url, user.token),
    HOME: files.path,
    TF_CLI_CONFIG_FILE: files.write("empty.tfrc", ""),
  };
  const run = (command, ...args) => new Child(tofu.path, [command, "-no-color", ...args], { cwd: files.path, env });
  const blob = randomBytes(400_000).toString("hex");
  files.write("blob.txt", "small");
  await run("init").output();
  await run("apply", "-auto-approve").output();

  // It holds the lock while it waits for a yes.
  files.write("blob.txt", blob);
  await using first = run("apply");
  await first.until(() => first.stdout.includes("Enter a value"));
  expect((await api.entry("tofu/state/.lock")).Session).toBeDefined();
  await expect(run("apply", "-auto-approve").output()).rejects.toThrow("Error acquiring the state lock");
  await first.output("yes\n");

  expect((await run("output", "-raw", "blob").output()) === blob).toBe(true);
  const chunks = (await api.ok("GET /kv/tofu/state/?keys")).filter((key) => key.includes("/tfstate."));
  expect(chunks).toHaveLength(2);
  expect((await api.send(`GET /kv/${chunks[0]}?raw`)).bytes).toHaveLength(524_288);
  expect(await api.status("GET /kv/tofu/state/.lock")).toBe(404);
});

test("the manual's way off Consul keeps keys, flags, rights and secrets", { timeout: 400_000 }, async () => {
  const jq = provideProgram({
    names: ["jq"],
    version: { args: ["--version"], accept: /^jq-/ },
    debian: ["jq", "libjq1", "libonig5"],
    conda: "jq",
    advice: "Install jq.",
  });
  const tools = await Promise.all([consulProgram(), needProgram(curlProgram()), needProgram(jq)]);
  await using source = await LocalConsul.start();
  await using hexad = await startServe(["kv"]);
  const [old, fresh] = [new Api(source.url, source.adminToken), Api.of(hexad)];
  await old.put("app/binary?flags=18446744073709551615", Buffer.of(0, 255, 10));
  await old.put("app/empty/", "");
  await old.put(`public/${encodeURIComponent("ü ?")}`, "open");
  const user = await old.user(rule("key_prefix", "app/", "write") + rule("service_prefix", "", "read"), "", {
    token: { ExpirationTTL: "1h" },
  });
  const { policy } = await old.user(rule("key_prefix", "public/", "read"));
  const role = await old.ok("PUT /acl/role", { Name: "public", Policies: [{ ID: policy.ID }] });
  await old.ok("PUT /acl/token/00000000-0000-0000-0000-000000000002", { Roles: [{ ID: role.ID }] });

  const [, script] = /## Moving from Consul[^]*?```sh\n([^]*?)```/.exec(
    readFileSync(join(repositoryRoot, "docs", "kv.md"), "utf8"),
  );
  const env = {
    ...consulEnv(tools[2], old.url, ""),
    PATH: [...tools.map(({ path }) => dirname(path)), process.env.PATH].join(delimiter),
    NO_PROXY: "127.0.0.1",
    ...{ OLD: old.url, OLD_TOKEN: old.token, NEW: fresh.url, NEW_TOKEN: fresh.token },
  };
  await new Child("bash", ["-euo", "pipefail", "-c", script], { env }).output();

  const contents = async (api) =>
    (await api.send("GET /kv/?recurse")).text.replace(/,"CreateIndex":\d+,"ModifyIndex":\d+/g, "").trim();
  expect(await contents(fresh)).toBe(await contents(old));
  expect(await fresh.as(user.token).ok("GET /kv/?keys")).toEqual(["app/binary", "app/empty/"]);
  expect(await fresh.as("").ok("GET /kv/?keys")).toEqual(["public/ü ?"]);
  expect(await fresh.as(user.token).ok("GET /acl/token/self")).toMatchObject({
    AccessorID: user.accessor,
    ExpirationTime: expect.any(String),
  });
  // A watcher that comes over with Consul's index is answered at once. The manual promises that on Redis alone.
  if (process.env.HEXAD_TEST_ETCD) return;
  const { index } = await old.send("GET /kv/app/?recurse");
  expect((await fresh.send(`GET /kv/app/?recurse&index=${index}&wait=10m`)).index).toBeGreaterThan(index);
});

test("curl's unescaped bytes in a path and a query name the key that their escapes do", async () => {
  const [{ path, env }, api, prefix] = [await needProgram(curlProgram()), Api.of(await server()), newPrefix()];
  const curl = (target, ...more) => {
    const args = ["-sS", "--noproxy", "*", "-H", `X-Consul-Token: ${api.token}`, ...more];
    return new Child(path, [...args, "--request-target", `/v1/kv/${prefix}${target}`, api.url], { env }).output();
  };
  expect(await curl("menü/a", "-X", "PUT", "-d", "soup", "-H", "Expect: 100-continue")).toBe("true");
  expect(await curl("menü/a?raw")).toBe("soup");
  expect(await curl("?keys&separator=ü")).toBe(JSON.stringify([`${prefix}menü`]));
  expect((await api.send(`GET /kv/${prefix}men%C3%BC/a?raw`)).text).toBe("soup");
});
