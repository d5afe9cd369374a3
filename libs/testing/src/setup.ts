import { reasonOf } from "@hexad/errors";
import fc from "fast-check";
import { afterEach, beforeEach, expect } from "vitest";
import { whenMissing } from "./needs.ts";
import { watchAnswers } from "./openapi-check.ts";

// Seeded, so that a run can be repeated. HEXAD_TEST_SEED explores other cases.
fc.configureGlobal({ seed: Number(process.env.HEXAD_TEST_SEED ?? 6), numRuns: 300 });

beforeEach(({ skip }) => whenMissing((reason) => skip(reason)));

const departures = watchAnswers();
afterEach(async () => expect(await departures(), "answers that /openapi.json does not describe").toEqual([]));

expect.extend({
  toHaveReason(error: unknown, expected: string) {
    const actual = reasonOf(error);
    return {
      pass: actual === expected,
      actual,
      expected,
      message: () => `expected reason ${expected}, got ${String(error)}`,
    };
  },
});
