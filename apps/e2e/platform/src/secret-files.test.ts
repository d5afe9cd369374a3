import { withConnection } from "@hexad/redis";
import { eventually, LocalRedis, spawnHexad, startServe, TempDir } from "@hexad/testing";
import { expect, test } from "vitest";

test("the admin token, Redis's password and kv's encryption key rotate in a running server", async () => {
  await using files = new TempDir();
  await using redis = await LocalRedis.start({ password: "first" });
  const [oldKey, newKey] = ["old", "new"].map((word) => word.repeat(11));
  await using hexad = await startServe(["kv"], {
    HEXAD_ADMIN_TOKEN: "",
    HEXAD_REDIS_URL: "",
    HEXAD_ADMIN_TOKEN_FILE: files.write("token", "one\r\n"),
    HEXAD_KV_REDIS_URL_FILE: files.write("url", `${redis.url}\n`),
    HEXAD_ENCRYPTION_KEY_FILE: files.write("key", oldKey),
  });
  const call = (token, path, options?) =>
    hexad.request(`/v1/${path}`, { headers: { "x-consul-token": token }, ...options });
  const statusFor = async (token) => (await call(token, "kv/a", { method: "PUT" })).status;
  const made = (await call("one", "acl/token", { method: "PUT", body: "{}" })).json();

  files.write("token", "two");
  await eventually(async () => (await statusFor("two")) === 200);
  expect(await statusFor("one")).toBe(403);

  files.write("token", "not valid");
  await eventually(
    async () => (await statusFor("two")) === 200 && hexad.child.stdout.includes("the last good value stays"),
  );
  expect(hexad.child.stdout).not.toContain("not valid");

  const shown = async () => (await call("two", `acl/token/${made.AccessorID}`)).json().SecretID;
  files.write("key", newKey);
  await eventually(async () => (await shown()) === "<hidden>");
  files.write("key", `${newKey},${oldKey}`);
  await eventually(async () => (await shown()) === made.SecretID);

  await redis.command("ACL", "SETUSER", "default", ">second");
  files.write("url", redis.url.replace("first", "second"));
  await redis.command("ACL", "SETUSER", "default", "<first");
  const url = redis.url.replace("first", "second");
  await withConnection(url, (client) => client.call("CLIENT", "KILL", "TYPE", "normal"));
  await eventually(async () => hexad.child.stdout.includes("Redis is back") && (await statusFor("two")) === 200);
});

test("a secret's file that is missing or empty stops the start by name, and the variable wins over the file", async () => {
  await using files = new TempDir();
  const start = (settings) =>
    spawnHexad(["serve", "flows"], { HEXAD_REDIS_URL: "redis://127.0.0.1:1", ...settings }).run();
  const [missing, empty] = await Promise.all(
    [files.join("none"), files.write("empty", "\n")].map((file) => start({ HEXAD_ADMIN_TOKEN_FILE: file })),
  );
  expect([missing.stderr, empty.stderr]).toEqual([
    expect.stringContaining("HEXAD_ADMIN_TOKEN_FILE cannot be read"),
    expect.stringContaining("HEXAD_ADMIN_TOKEN_FILE names an empty file"),
  ]);
  await using hexad = await startServe(["flows"], { HEXAD_ADMIN_TOKEN_FILE: files.write("other", "other") });
  expect(await hexad.json(["keys", "list", "flows"])).toEqual([]);
});
