import { createReadStream } from "node:fs";
import { Readable } from "node:stream";
import { TempDir } from "@hexad/testing";
import { expect, test } from "vitest";
import { ArchiveEncoder, readArchive } from "./archive.ts";

function encode(keys) {
  const archive = new ArchiveEncoder();
  return Buffer.concat([archive.start(["kv"]), archive.service("kv"), archive.keys(keys), archive.end()]);
}

const read = (files, bytes) => Readable.from(readArchive(createReadStream(files.write("backup", bytes)))).toArray();
const KEY = { name: "{é}:\n", expiresAt: 1_800_000_000_001, dump: Buffer.of(0, 255, 10) };

test("keys come back as they were written, whatever their size", async () => {
  await using files = new TempDir();
  const large = { name: "large", expiresAt: 0, dump: Buffer.alloc(3 << 20, "abcde") };
  const [{ header }, first, second, third] = await read(files, encode([KEY, large, KEY]));
  expect([header.services, first, third]).toEqual([["kv"], { service: "kv", key: KEY }, { service: "kv", key: KEY }]);
  expect(second.key.dump.equals(large.dump)).toBe(true);
});

test("a cut at any byte, a change of any byte and bytes after the end are all found", async () => {
  await using files = new TempDir();
  const whole = encode([KEY]);
  const broken = [Buffer.concat([whole, Buffer.of(10)])];
  for (let at = 0; at < whole.length; at++)
    broken.push(
      whole.subarray(0, at),
      whole.map((byte, place) => (place === at ? byte ^ 1 : byte)),
    );
  for (const bytes of broken) await expect(read(files, bytes)).rejects.toThrow(/cut off or damaged|not a Hexad backup/);
});

test("a backup of a later format is refused as that", async () => {
  await using files = new TempDir();
  const later = Buffer.from(encode([]).toString("latin1").replace('"format":1', '"format":2'), "latin1");
  await expect(read(files, later)).rejects.toThrow("from a later release");
});
