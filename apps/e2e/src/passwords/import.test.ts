import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { PasswordsService } from "@hexad/contracts/hexad/passwords/v1/passwords_pb";
import { eventually, request, startDev } from "@hexad/testing";
import { expect, test } from "vitest";
import { hashFile, importRanges, rangeLines } from "./corpus.ts";

const OLD = { "00001": rangeLines("old", 10), "00002": rangeLines("same", 10) };
const NEW = { ...OLD, "00001": rangeLines("new", 10) };

const textOf = async (hexad, prefix) => (await hexad.request(`/range/${prefix}`)).text.split("\r\n");
const storeFiles = (hexad) => readdirSync(hexad.files.join("data", "passwords"));

test("a bad import names its cause in one line, and what was served before still is", async () => {
  await using hexad = await startDev();
  await importRanges(hexad, OLD);
  const before = storeFiles(hexad);
  const good = hashFile(NEW);
  for (const [content, flags, message] of [
    [good, [], "covers 2 of 1,048,576 SHA-1 prefixes"],
    [hashFile({ "00001": rangeLines("few", 9) }), ["--partial"], "less than half of the 20"],
    [good.slice(0, -20), ["--partial"], "hashes.txt, line 20: expected 40 hex digits"],
    [good + good, ["--partial"], "hashes.txt, line 21: the hashes are not in order"],
    ["", ["--partial", "--force"], "holds no hashes"],
  ]) {
    const { code, stdout, stderr } = await hexad.run([
      "passwords",
      "import",
      hexad.files.write("hashes.txt", content),
      ...flags,
    ]);
    expect([code, stdout, stderr.split("\n")]).toEqual([1, "", [expect.stringContaining(message), ""]]);
  }
  expect((await hexad.run(["passwords", "import", "nothing.txt"])).stderr).toBe(
    "hexad: nothing.txt: there is no such file\n",
  );
  expect([await textOf(hexad, "00001"), storeFiles(hexad)]).toEqual([OLD["00001"], before]);

  await importRanges(hexad, { "00001": rangeLines("few", 9) }, "--force");
  expect(await textOf(hexad, "00001")).toEqual(rangeLines("few", 9));
});

test("input that covers every prefix needs no flag, and status and metrics show it", async () => {
  await using hexad = await startDev();
  const text = Array.from(
    { length: 1 << 20 },
    (_, prefix) => `${prefix.toString(16).padStart(5, "0")}${"7".repeat(27)}:${prefix + 1}`,
  );
  await hexad.json(["passwords", "import", "-"], text.join("\n"));
  expect(await hexad.json(["passwords", "status"])).toMatchObject({
    generation: 1,
    corpora: [{ type: "ntlm", hashes: 1 << 20, prefixes: 1 << 20, demo: false }],
  });
  expect(await textOf(hexad, "FFFFF?mode=ntlm")).toEqual([`${"7".repeat(27)}:1048576`]);
  expect((await request(hexad.info.opsUrl, "/metrics")).text.match(/^hexad_passwords_hashes.*/gm)).toEqual([
    'hexad_passwords_hashes{type="sha1"} 0',
    'hexad_passwords_hashes{type="ntlm"} 1048576',
  ]);
});

test("readers on every replica see one generation or the next, and only a changed range changes its ETag", async () => {
  await using hexad = await startDev();
  await importRanges(hexad, OLD);
  await using replica = await hexad.replica(["passwords"]);
  const etags = () =>
    Promise.all(Object.keys(OLD).map(async (prefix) => (await replica.request(`/range/${prefix}`)).headers.etag));
  const before = await etags();

  const seen = new Set();
  const reading = eventually(async () => {
    for (const lines of await Promise.all([1, 2, 3].map(() => textOf(replica, "00001")))) seen.add(lines.join());
    return seen.has(NEW["00001"].join());
  });
  await hexad.json(["passwords", "import", "-", "--partial"], hashFile(NEW));
  await reading;
  expect([...seen]).toEqual([OLD["00001"].join(), NEW["00001"].join()]);
  expect((await etags()).map((etag, i) => etag === before[i])).toEqual([false, true]);
});

test("a damaged range or pack is 503, and the log does not say which prefix was asked for", async () => {
  await using hexad = await startDev();
  await importRanges(hexad, { "0ABC1": rangeLines("first", 10), "0ABC2": rangeLines("second", 10) });
  const pack = hexad.files.join(
    "data",
    "passwords",
    storeFiles(hexad).find((name) => name.endsWith(".pack")),
  );
  const statuses = (server) =>
    Promise.all(["0ABC1", "0ABC2", "12345"].map(async (prefix) => (await server.request(`/range/${prefix}`)).status));

  writeFileSync(pack, readFileSync(pack).fill(0, 30, 40));
  expect(await statuses(hexad)).toEqual([503, 200, 200]);
  await eventually(() => hexad.child.stdout.includes("fails its checksum"));
  expect(hexad.child.stdout).not.toMatch(/0ABC1/i);

  writeFileSync(pack, readFileSync(pack).subarray(0, 100));
  await using replica = await hexad.replica(["passwords"]);
  expect(await statuses(replica)).toEqual([503, 503, 503]);
});

test("RPC callers get batches in order, and the text with its tag", async () => {
  await using hexad = await startDev();
  await importRanges(hexad, OLD);
  const client = hexad.client(PasswordsService);
  const { ranges } = await client.batchGetRanges({ prefixes: ["00002", "fffff", "00001"] });
  expect(
    ranges.map(({ prefix, entries }) => [prefix, entries.map(({ suffix, count }) => `${suffix}:${count}`)]),
  ).toEqual([
    ["00002", OLD["00002"]],
    ["FFFFF", []],
    ["00001", OLD["00001"]],
  ]);
  await expect(client.batchGetRanges({ prefixes: ["00001", "nope"] })).rejects.toHaveReason("PREFIX_MALFORMED");
  for (const bad of [{ prefixes: [] }, { prefixes: Array(33).fill("00001") }, { prefixes: ["00001"], hashType: 9 }]) {
    await expect(client.batchGetRanges(bad)).rejects.toHaveReason("INVALID_FIELD");
  }

  const { text, etag } = await client.getRangeText({ prefix: "00001", gzip: true });
  expect(gunzipSync(text).toString()).toBe(OLD["00001"].join("\r\n"));
  expect((await client.getRangeText({ prefix: "00001", ifNoneMatch: etag })).notModified).toBe(true);
  await expect(client.getStatus({})).rejects.toHaveReason("ADMIN_TOKEN_REQUIRED");
});
