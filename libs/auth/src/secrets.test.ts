import fc from "fast-check";
import { expect, test } from "vitest";
import { secretMatcher } from "./secrets.ts";

test("a candidate matches only if it is one of the secrets, and not a part or a repeat of one", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", "š"), maxLength: 4 });
  fc.assert(
    fc.property(fc.array(text, { maxLength: 3 }), text, (secrets, candidate) => {
      expect(secretMatcher(secrets)(candidate)).toBe(candidate !== "" && secrets.includes(candidate));
    }),
    { numRuns: 2000 },
  );
});
