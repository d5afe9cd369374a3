import js from "@eslint/js";
import nx from "@nx/eslint-plugin";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

const nodeGlobals = ["AbortSignal", "Buffer", "console", "performance", "process", "URL"];
const tests = ["**/*.test.ts", "apps/e2e/**/*.ts"];

function boundaries(alsoAllowed) {
  const mayImport = {
    lib: ["lib"],
    service: ["lib"],
    testing: ["lib", "testing"],
    command: ["lib", "service"],
    harness: ["lib", "testing"],
  };
  const depConstraints = Object.entries(mayImport).map(([sourceTag, tags]) => ({
    sourceTag,
    onlyDependOnLibsWithTags: tags,
  }));
  // A lib's tests use the testing lib, which itself stands on the libs.
  const ignoredCircularDependencies = [["*", "testing"]];
  return ["error", { allow: alsoAllowed, depConstraints, ignoredCircularDependencies }];
}

export default defineConfig(
  { ignores: ["**/dist", ".nx", ".hexad", "libs/contracts/src/gen"] },
  js.configs.recommended,
  {
    files: ["**/*.js", "**/*.mjs"],
    languageOptions: { globals: Object.fromEntries(nodeGlobals.map((name) => [name, "readonly"])) },
  },
  {
    files: ["**/*.{ts,tsx}"],
    ignores: tests,
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { "@nx": nx },
    rules: {
      "@nx/enforce-module-boundaries": boundaries([]),
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
  {
    // The Kubernetes client declares its plain JSON shapes as classes.
    files: ["apps/tpu/src/drivers/kubernetes/*.ts"],
    rules: { "@typescript-eslint/no-unsafe-class-instance-assignment": "off" },
  },
  {
    files: tests,
    extends: [ts.configs.recommended],
    plugins: { "@nx": nx },
    rules: { "@nx/enforce-module-boundaries": boundaries(["@hexad/testing", "@hexad/testing/vitest"]) },
  },
);
