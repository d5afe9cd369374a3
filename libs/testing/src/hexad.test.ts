import { expect, test, vi } from "vitest";
import { Child } from "./child.ts";
import { startDev, startServe } from "./hexad.ts";

test.each([
  ["serve", () => startServe(["flows"], {}, 0)],
  ["dev", () => startDev({}, ["--no-demo"], 0)],
])("a `hexad %s` that is not ready in time is ended", async (_, start) => {
  using waits = vi.spyOn(Child.prototype, "until");
  await expect(start()).rejects.toThrow("still false");
  const { exitCode, signalCode } = waits.mock.contexts[0].process;
  expect(exitCode ?? signalCode).not.toBeNull();
});
