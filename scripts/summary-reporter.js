import { relative } from "node:path";

/** Closes a test run with what failed, why tests were skipped, and the totals. HEXAD_TEST_NO_SKIP makes a skip a failure. */
export default class SummaryReporter {
  onTestRunEnd(modules, unhandledErrors) {
    const failures = unhandledErrors.map(({ message }) => `unhandled error: ${message}`);
    let [passed, skipped] = [0, 0];
    for (const module of modules) {
      const file = relative(".", module.moduleId);
      const failedBefore = failures.length;
      for (const test of module.children.allTests()) {
        const { state, note, errors } = test.result();
        if (note) console.log(`skipped: ${test.fullName}: ${note}`);
        if (state === "passed") passed++;
        else if (state !== "failed" && !process.env.HEXAD_TEST_NO_SKIP) skipped++;
        else failures.push(`${file}: ${test.fullName}: ${errors?.[0]?.message ?? "skipped"}`);
      }
      // A file that cannot load, or whose hook throws, fails without a failing test.
      if (module.state() === "failed" && failures.length === failedBefore) failures.push(file);
    }
    for (const failure of failures) console.log(`failed: ${failure.split("\n")[0]}`);
    if (failures.length > 0) process.exitCode = 1;
    console.log(`${passed} passed, ${failures.length} failed${skipped ? `, ${skipped} skipped` : ""}`);
  }
}
