import { create, toBinary } from "@bufbuild/protobuf";
import { nestedTypes } from "@bufbuild/protobuf/reflect";
import { file_google_cloud_tpu_v2_tpu } from "@hexad/contracts/google/cloud/tpu/v2/tpu_pb";
import { file_hexad_breach_v1_breach } from "@hexad/contracts/hexad/breach/v1/breach_pb";
import { file_hexad_kv_v1_kv } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { file_hexad_passwords_v1_passwords } from "@hexad/contracts/hexad/passwords/v1/passwords_pb";
import { file_hexad_testing_v1_depot } from "@hexad/contracts/hexad/testing/v1/depot_pb";
import fc from "fast-check";
import { expect, test } from "vitest";
import { makerOf } from "./message-maker.ts";

const files = [
  file_google_cloud_tpu_v2_tpu,
  file_hexad_breach_v1_breach,
  file_hexad_kv_v1_kv,
  file_hexad_passwords_v1_passwords,
  file_hexad_testing_v1_depot,
];

/** What a handler may return for a message: any of its fields, as plain values or as messages already. */
function initOf(desc, depth = 0) {
  const single = ({ message, scalar, enum: enumeration }) => {
    if (message) return initOf(message, depth + 1);
    if (enumeration) return fc.constantFrom(...enumeration.values.map(({ number }) => number));
    const kinds = { 8: fc.boolean(), 9: fc.string(), 12: fc.uint8Array({ maxLength: 3 }) };
    return kinds[scalar] ?? fc.nat(99).map([3, 4, 6, 16, 18].includes(scalar) ? BigInt : Number);
  };
  const fields = desc.fields
    .filter(({ oneof, message }) => !oneof && (!message || (depth < 3 && !/Struct|Value$/.test(message.typeName))))
    .map((field) => {
      const one = single(field);
      const value = { list: fc.array(one, { maxLength: 2 }), map: fc.dictionary(fc.constant("1"), one) }[
        field.fieldKind
      ];
      return [field.localName, fc.option(value ?? one, { nil: undefined })];
    });
  const plain = fc.record(Object.fromEntries(fields), { requiredKeys: [], noNullPrototype: true });
  return fc.oneof(
    plain,
    plain.map((init) => create(desc, init)),
  );
}

test.each(files)("$name: a compiled maker gives what create gives", (file) => {
  for (const desc of [...nestedTypes(file)].filter(({ kind }) => kind === "message")) {
    const make = makerOf(desc);
    expect(make()).toStrictEqual(create(desc));
    const agrees = (init) => {
      expect(make(init)).toStrictEqual(create(desc, init));
      expect(toBinary(desc, make(init))).toEqual(toBinary(desc, create(desc, init)));
    };
    fc.assert(fc.property(initOf(desc), agrees), { numRuns: 20 });
  }
});

test("no two messages share a list", () => {
  const make = makerOf(file_hexad_passwords_v1_passwords.messages.find(({ name }) => name === "BatchGetRangesRequest"));
  make().prefixes.push("00000");
  expect(make().prefixes).toEqual([]);
});
