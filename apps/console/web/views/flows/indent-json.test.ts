import fc from "fast-check";
import { expect, test } from "vitest";
import { indentJson } from "./indent-json.ts";

test("it lays JSON out as JSON.stringify does, whatever the spacing was", () => {
  fc.assert(
    fc.property(fc.jsonValue(), fc.constantFrom("", "\t", "   "), (value, gap) => {
      expect(indentJson(JSON.stringify(value, null, gap))).toBe(JSON.stringify(value, null, 2));
    }),
  );
});

test("it keeps every digit, and the order of keys", () => {
  expect(indentJson('{"2":9007199254740993,"1":1.0}')).toBe('{\n  "2": 9007199254740993,\n  "1": 1.0\n}');
});
