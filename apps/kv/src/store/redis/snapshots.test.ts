import { hash } from "node:crypto";
import { connectTestRedis } from "@hexad/testing";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { DEFAULT_SCOPE } from "../../domain/scope.ts";
import { EntryReader } from "./entry-reader.ts";
import { EntryWriter } from "./entry-writer.ts";
import { addressOf, storageKeyOf } from "../storage-keys.ts";
import { Snapshots } from "./snapshots.ts";

const LIMITS = { maxListKeys: 10_000, maxListBytes: 64 << 20 };
const rangeOf = (prefix) => ({ scope: DEFAULT_SCOPE, prefix, withValues: true });

test("a listing has the rows that single reads give, at the edges of its pieces and steps", async () => {
  using redis = await connectTestRedis();
  const reader = new EntryReader(redis, "dc1");
  const writer = new EntryWriter(redis, "dc1", () => undefined, 100);
  const content = fc.record({
    size: fc.constantFrom(0, 1, 999, 1000, 15_000),
    flags: fc.constantFrom(0n, 2n ** 64n - 1n),
  });

  for (const count of [1, 63, 64, 65, 128, 999, 1000, 1001]) {
    const storageKeys = Array.from({ length: count }, (_, i) => storageKeyOf(DEFAULT_SCOPE, `${count}/é${1000 + i}`));
    const writes = fc.sample(content, count).map(({ size, flags }, i) => {
      return writer.write({ verb: "set", ...addressOf(storageKeys[i]), value: Buffer.alloc(size, `${i}\n`), flags });
    });
    await Promise.all(writes);
    const { rows } = await new Snapshots(reader, LIMITS).take(rangeOf(`${count}/`));
    const plain = (await reader.keys(storageKeys)).rows;
    const comparable = ({ storageKey, entry }) => ({
      storageKey,
      ...entry,
      value: Buffer.from(entry.value).toString(),
    });
    expect(rows.all.map(comparable)).toEqual(plain.map(comparable));
  }
});

test("even empty listings count against what is remembered, by the slab that each may keep alive", async () => {
  using redis = await connectTestRedis();
  const reader = new EntryReader(redis, "dc1");
  const snapshots = new Snapshots(reader, LIMITS);
  await snapshots.take(rangeOf("first"));
  await Promise.all(Array.from({ length: (32 << 20) / Buffer.poolSize }, (_, i) => snapshots.take(rangeOf(`${i}`))));
  const loads = vi.spyOn(reader, "packedEntries");
  await snapshots.take(rangeOf("first"));
  await snapshots.take(rangeOf("first"));
  expect(loads).toHaveBeenCalledOnce();
});

test.each([1500, 200_000])(
  "a listing with values of %i bytes that is brought up to date equals a new one",
  async (largest) => {
    using redis = await connectTestRedis();
    const reader = new EntryReader(redis, "dc1");
    const writer = new EntryWriter(redis, "dc1", () => undefined, 100);
    const remembering = new Snapshots(reader, LIMITS);
    const change = fc.record({
      verb: fc.constantFrom("set", "set", "delete"),
      key: fc.string({ unit: fc.constantFrom(..."ab\uffff😀"), minLength: 1, maxLength: 2 }),
      value: fc.constantFrom(0, 1, largest).map((size) => Buffer.alloc(size, "\n ")),
      flags: fc.constantFrom(0n, 2n ** 64n - 1n),
    });
    const comparable = ({ index, rows }) => [
      index,
      rows.all.map(({ entry }) => ({ ...entry, value: hash("sha1", entry.value) })),
    ];
    let mostParts = 0;
    for (const changes of fc.sample(fc.array(change, { maxLength: 8 }), 40)) {
      await writer.transact(changes.map((one) => ({ ...one, scope: DEFAULT_SCOPE })));
      const updated = await remembering.take(rangeOf(""));
      expect(comparable(updated)).toEqual(comparable(await new Snapshots(reader, LIMITS).take(rangeOf(""))));
      mostParts = Math.max(mostParts, updated.rows.parts.length);
    }
    expect(mostParts).toBeGreaterThan(1);
  },
);

test("without room, a listing is only measured and a transaction writes nothing", async () => {
  using redis = await connectTestRedis();
  const reader = new EntryReader(redis, "dc1");
  const writer = new EntryWriter(redis, "dc1", () => undefined, 100);
  const snapshots = new Snapshots(reader, LIMITS);
  const op = (verb, key) => ({ verb, scope: DEFAULT_SCOPE, key, value: Buffer.alloc(400_000) });
  for (let i = 0; i < 12; i++) await writer.write(op("set", `k${i}`));
  const little = { maxBytes: 1000 };

  const reads = vi.spyOn(reader, "packedEntries");
  const { size } = await snapshots.take(rangeOf(""), little).catch((error) => error);
  expect(reads.mock.calls.map(([{ withValues }]) => withValues)).toEqual([true, false]);
  const { rows } = await snapshots.take(rangeOf(""), { maxBytes: size.bytes });
  expect([size.rows, Math.round(size.bytes / 1000)]).toEqual([12, Math.round(rows.bytes / 1000)]);

  await expect(writer.transact([op("get-tree", "k"), op("delete-tree", "k")], little)).rejects.toMatchObject({
    size: { rows: 12 },
  });
  expect((await snapshots.take(rangeOf(""), little)).rows).toBe(rows);
});
