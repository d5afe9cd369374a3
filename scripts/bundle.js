// Bundles the workspaces behind one entry file. Third-party packages stay external, for npm to install.
import { readFileSync } from "node:fs";
import { build } from "esbuild";

const [entry, outfile] = process.argv.slice(2);
const { dependencies, devDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

await build({
  entryPoints: [entry],
  outfile,
  bundle: true,
  platform: "node",
  format: "esm",
  target: "node20.19",
  external: Object.keys({ ...dependencies, ...devDependencies }),
  loader: { ".lua": "text" },
  logLevel: "warning",
});
