import { reasonOf } from "@hexad/errors";
import fc from "fast-check";
import { afterAll, afterEach, beforeEach, expect } from "vitest";
import { whenMissing } from "./needs.ts";
import { watchAnswers } from "./openapi-check.ts";

// Seeded, so that a run can be repeated. HEXAD_TEST_SEED explores other cases.
fc.configureGlobal({ seed: Number(process.env.HEXAD_TEST_SEED ?? 6), numRuns: 300 });

// The worker goes on to other files, whose programs would inherit what this one has set.
const environment = { ...process.env };
afterAll(() => {
  for (const name of Object.keys(process.env)) if (!(name in environment)) Reflect.deleteProperty(process.env, name);
  Object.assign(process.env, environment);
});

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
