import { create } from "@bufbuild/protobuf";
import { EntrySchema } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { bodyOf, JsonEncoder } from "@hexad/transcoder";
import fc from "fast-check";
import { expect, test } from "vitest";
import { RowList } from "../../domain/row-list.ts";
import { shownScope } from "../../domain/scope.ts";
import { entryJson } from "./entry-json.ts";
import { json } from "./json.ts";
import { packedBody } from "./packed-body.ts";
import { pretty } from "./pretty.ts";

const plainJson = new JsonEncoder(json).message(EntrySchema);

const name = fc.constantFrom("default", "a", "n".repeat(63));
const scopes = fc.record({ partition: name, namespace: name });
const index = fc.integer({ min: 1, max: Number.MAX_SAFE_INTEGER });
const stored = fc.record({
  key: fc.string({ unit: fc.constantFrom(...'a/ "\\<é\u2028😀'), minLength: 1, maxLength: 40 }),
  value: fc.oneof(fc.uint8Array({ maxLength: 4 }), fc.uint8Array({ maxLength: 400, size: "max" })),
  created: index,
  modified: index,
  locks: fc.nat(),
  flags: fc.bigInt({ min: 0n, max: 2n ** 64n - 1n }),
  session: fc.oneof(fc.constant(""), fc.uuid()),
});
const steps = fc.array(fc.array(stored, { maxLength: 6 }), { minLength: 1, maxLength: 3 });

function pack(rows) {
  const line = (row) => [row.created, row.modified, row.locks, row.flags, row.value.length, row.session].join(" ");
  return {
    keys: Buffer.from(rows.map(({ key }) => `skip${key}`).join("\n")),
    keyOffset: "skip".length,
    attributes: Buffer.from(rows.map(line).join("\n")),
    values: Buffer.concat(rows.map(({ value }) => value)),
  };
}

const partOf = (rows) => ({ packed: pack(rows), length: rows.length, bytes: 0 });
const textOf = (reply) => bodyOf(reply).toString();

function entryOf({ created, modified, locks, ...row }, scope) {
  const indexes = { createIndex: BigInt(created), modifyIndex: BigInt(modified), lockIndex: BigInt(locks) };
  return create(EntrySchema, { ...row, ...scope, ...indexes });
}

test("an entry is written as the transcoder writes it", () => {
  fc.assert(
    fc.property(stored, scopes, fc.boolean(), (row, scope, nameScopes) => {
      const entry = entryOf(row, nameScopes ? scope : shownScope(scope));
      expect(entryJson(entry)).toBe(plainJson(entry));
      expect(entryJson({ ...entry, value: Buffer.from(row.value) })).toBe(plainJson(entry));
    }),
  );
});

test("a listing that shares parts with earlier ones, in any place, is written as a new one is", () => {
  const parts = fc.array(fc.array(stored, { maxLength: 3 }), { minLength: 4, maxLength: 4 });
  const versions = fc.array(fc.shuffledSubarray([0, 1, 2, 3]), { minLength: 3 });
  fc.assert(
    fc.property(parts, versions, scopes, (given, orders, scope) => {
      const packed = given.map(partOf);
      for (const order of orders) {
        const entries = order.flatMap((i) => given[i]).map((row) => plainJson(entryOf(row, shownScope(scope))));
        if (entries.length === 0) continue;
        const list = new RowList(order.map((i) => packed[i]));
        const answers = [1, 2, 3].map(() => ({
          headers: { "content-type": "application/json" },
          body: packedBody(list, scope),
        }));
        expect(answers.map(textOf)).toEqual(answers.map(() => `[${entries.join()}]`));
        expect(textOf(pretty(answers[0]))).toBe(textOf(pretty(answers[2])));
      }
    }),
  );
});

test("packed rows are written as their entries are, and a body outlives the next", () => {
  let previous = { answer: { body: Buffer.alloc(0) }, expected: "" };
  fc.assert(
    fc.property(steps, scopes, (given, scope) => {
      const packed = given.map(partOf);
      const entries = given.flat().map((row) => entryOf(row, shownScope(scope)));
      fc.pre(entries.length > 0);
      const latest = {
        answer: { body: packedBody(new RowList(packed), scope) },
        expected: `[${entries.map(plainJson).join()}]`,
      };
      for (const { answer, expected } of [previous, latest]) expect(textOf(answer)).toBe(expected);
      previous = latest;
    }),
  );
});
