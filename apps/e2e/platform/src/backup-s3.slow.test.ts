import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { GetObjectCommand, ListObjectsV2Command, PutObjectCommand } from "@aws-sdk/client-s3";
import { awsEnv, startSeaweedFs } from "@hexad/e2e-passwords/seaweedfs.ts";
import { Child, needProgram, spawnHexad, startServe, TempDir, testRedisEnv } from "@hexad/testing";
import { ageKeygenProgram } from "@hexad/testing/programs";
import { shared } from "@hexad/testing/vitest";
import { expect, test, vi } from "vitest";

// A test may have to fetch its programs.
vi.setConfig({ testTimeout: 240_000 });

const store = shared(startSeaweedFs);
const server = shared(async () => {
  const hexad = await startServe(["kv"]);
  await hexad.request("/v1/kv/password", {
    method: "PUT",
    body: "hunter2",
    headers: { "x-consul-token": hexad.info.adminToken },
  });
  return hexad;
});

async function newKey(files, name) {
  const { path } = await needProgram(ageKeygenProgram());
  const text = await new Child(path, []).output();
  return { text, file: files.write(name, text), recipient: /age1\w+/.exec(text)[0], age: join(dirname(path), "age") };
}

async function run(args, settings = {}, input?) {
  const [{ url }, hexad] = await Promise.all([store(), server()]);
  return spawnHexad(args, { ...hexad.settings, ...awsEnv(url), ...settings }).run(input);
}

async function namesUnder(Prefix) {
  const { Contents = [] } = await (await store()).client.send(new ListObjectsV2Command({ Bucket: "corpus", Prefix }));
  return Contents.map(({ Key }) => `s3://corpus/${Key}`);
}

test("backups go to a bucket encrypted, only the newest stay, and the newest restores elsewhere", async () => {
  await using files = new TempDir();
  const [first, second] = [await newKey(files, "first"), await newKey(files, "second")];
  const { client } = await store();
  await client.send(new PutObjectCommand({ Bucket: "corpus", Key: "kept/notes.txt", Body: "not a backup" }));
  const args = [
    "backup",
    "s3://corpus/kept",
    "kv",
    "--keep",
    "2",
    "--recipient",
    first.recipient,
    "--recipient",
    second.recipient,
  ];
  const urls = [];
  for (let n = 0; n < 3; n++) urls.push(JSON.parse((await run([...args, "--json"])).stdout).url);
  expect(await namesUnder("kept/")).toEqual([urls[1], urls[2], "s3://corpus/kept/notes.txt"]);

  const { Body } = await client.send(
    new GetObjectCommand({ Bucket: "corpus", Key: urls[2].slice("s3://corpus/".length) }),
  );
  const stored = Buffer.from(await Body.transformToByteArray());
  await new Child(second.age, ["--decrypt", "--identity", second.file, "--output", files.join("plain")]).output(stored);
  expect([stored.includes("hunter2"), readFileSync(files.join("plain")).includes("hunter2")]).toEqual([false, true]);

  const elsewhere = testRedisEnv();
  expect(await run(["restore", "s3://corpus/kept", "--identity", "-"], elsewhere, first.text)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining(urls[2]),
  });
  await using restored = await startServe(["kv"], elsewhere);
  expect(
    (await restored.request("/v1/kv/password?raw", { headers: { "x-consul-token": restored.info.adminToken } })).text,
  ).toBe("hunter2");
  expect((await run(["restore", urls[1], "--check", "--identity", second.file])).code).toBe(0);

  const failed = await run([...args, "--keep", "1"], testRedisEnv());
  expect([failed.code, failed.stderr, (await namesUnder("kept/")).length]).toEqual([
    1,
    expect.stringContaining("there is no data"),
    3,
  ]);
});

test("each mistake with an encrypted backup is named", async () => {
  await using files = new TempDir();
  const [own, other] = [await newKey(files, "own"), await newKey(files, "other")];
  const file = files.join("backup");
  expect((await run(["backup", file, "kv", "--recipient", own.recipient])).code).toBe(0);
  const cut = files.write("cut", readFileSync(file).subarray(0, -1));
  const secret = /AGE-SECRET\S+/.exec(own.text)[0];
  const mistakes = [
    [["restore", file, "--check"], "name the file of its key with --identity"],
    [["restore", file, "--check", "--identity", other.file], "encrypted for another"],
    [["restore", file, "--check", "--identity", files.write("public", own.recipient)], "AGE-SECRET-KEY-"],
    [["restore", cut, "--check", "--identity", own.file], "cut off or damaged"],
    [["restore", "s3://corpus/nothing"], "there is no backup in s3://corpus/nothing"],
    [["backup", "s3://corpus/x", "kv", "--recipient", secret], "takes a public key"],
    [["backup", files.join("x"), "--keep", "1"], "only with s3://"],
  ];
  for (const [args, message] of mistakes) {
    const { code, stderr } = await run(args);
    expect([code > 0, stderr, stderr.includes(secret)]).toEqual([true, expect.stringContaining(message), false]);
  }
  const fromNotepad = files.write("notepad", Buffer.from(`\ufeff${secret}\r\n`, "utf16le"));
  expect((await run(["restore", file, "--check", "--identity", fromNotepad])).code).toBe(0);
});
