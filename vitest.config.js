import { defineConfig } from "vitest/config";

const luaAsText = {
  name: "lua-as-text",
  transform: (source, id) => (id.endsWith(".lua") ? `export default ${JSON.stringify(source)};` : undefined),
};

export default defineConfig({
  plugins: [luaAsText],
  // Node 20 has no `await using`, so it is compiled away.
  oxc: { target: "node20" },
  test: {
    include: ["{apps,libs}/*/src/**/*.test.ts"],
    globalSetup: "libs/testing/src/global-setup.ts",
    setupFiles: "libs/testing/src/setup.ts",
    reporters: ["default", "./scripts/summary-reporter.js"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
  },
});
