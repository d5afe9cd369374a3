// Bundles the workspaces behind one entry file. Third-party packages stay external, for npm to install.
import { readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { build } from "esbuild";

/** The programs that an entry starts as processes of their own. They are built beside it, under these names. */
const WORKERS = {
  "apps/hexad/src/main.ts": {
    "pagespeed-rules": "apps/pagespeed/src/work/rules-worker.ts",
    "pagespeed-lighthouse": "apps/pagespeed/src/work/lighthouse-worker.ts",
  },
};

const [entry, outfile] = process.argv.slice(2);
const { dependencies, devDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

await build({
  entryPoints: { [basename(outfile, ".js")]: entry, ...WORKERS[entry] },
  outdir: dirname(outfile),
  bundle: true,
  platform: "node",
  format: "esm",
  target: "node20.19",
  external: Object.keys({ ...dependencies, ...devDependencies }),
  loader: { ".lua": "text" },
  logLevel: "warning",
});
