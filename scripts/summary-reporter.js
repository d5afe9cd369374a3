/** Closes a test run with why each test was skipped and one line of totals. HEXAD_TEST_NO_SKIP makes a skip a failure. */
export default class SummaryReporter {
  onTestRunEnd(modules, unhandledErrors) {
    const totals = { passed: 0, failed: unhandledErrors.length, skipped: 0 };
    for (const module of modules) {
      const failedBefore = totals.failed;
      for (const test of module.children.allTests()) {
        const { state, note } = test.result();
        if (state === "passed" || state === "failed") {
          totals[state]++;
        } else {
          if (note) console.log(`skipped: ${test.fullName}: ${note}`);
          totals[process.env.HEXAD_TEST_NO_SKIP ? "failed" : "skipped"]++;
        }
      }
      // A file that cannot load, or whose hook throws, fails without a failing test.
      if (module.state() === "failed" && totals.failed === failedBefore) totals.failed++;
    }
    if (totals.failed > 0) process.exitCode = 1;
    console.log(
      `${totals.passed} passed, ${totals.failed} failed${totals.skipped ? `, ${totals.skipped} skipped` : ""}`,
    );
  }
}
