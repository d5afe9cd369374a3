// Bundles the workspaces. Usage: bundle.js command | service <name> | bench
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { watForEsbuild } from "./wat-plugin.js";
import { root, runtimeDependencies, workspaces } from "./workspaces.js";

const MAIN = "apps/hexad/src/main.ts";

/**
 * Third-party packages are left for npm to install, except these, which nearly every command loads: reading their
 * hundreds of files took two thirds of a command's start. Every service's backup needs the AWS SDK, of which it uses little.
 */
const INLINED = /^(@aws-sdk|@bufbuild|@connectrpc|@peculiar)\/|^(commander|ioredis|jose|pino|prom-client|tldts|zod)$/;

/** The inlined CommonJS packages need it for Node's own modules. */
const REQUIRE = 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);';

const services = [...workspaces.values()].filter(({ exports }) => exports?.["./server"]);

/** Chunks lie beside the entry points, so that a path relative to any module is the same. */
async function bundle(entryPoints, outdir, plugins = []) {
  for (const old of existsSync(outdir) ? readdirSync(outdir) : []) if (old.endsWith(".js")) rmSync(`${outdir}/${old}`);
  const declared = [...workspaces.values()].flatMap((one) =>
    Object.keys({ ...one.dependencies, ...one.devDependencies }),
  );
  const { metafile } = await build({
    entryPoints,
    outdir,
    plugins: [watForEsbuild, ...plugins],
    bundle: true,
    splitting: true,
    platform: "node",
    format: "esm",
    target: "node20.19",
    external: declared.filter((name) => !workspaces.has(name) && !INLINED.test(name)),
    banner: { js: REQUIRE },
    define: { HEXAD_VERSION: JSON.stringify(root.version) },
    loader: { ".lua": "text" },
    logLevel: "warning",
    metafile: true,
  });
  writeFileSync(`${outdir}/licenses.txt`, licensesOf(Object.keys(metafile.inputs)));
}

/** The name, version and licence of each package that one of these files belongs to. */
function licensesOf(files) {
  const packages = new Set(files.flatMap((file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const notices = [...packages].sort().map((directory) => {
    const { name, version, license } = JSON.parse(readFileSync(`${directory}/package.json`, "utf8"));
    const texts = readdirSync(directory).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [`${name} ${version} (${license})`, ...texts.map((file) => readFileSync(`${directory}/${file}`))].join(
      "\n\n",
    );
  });
  return notices.join("\n\n");
}

/** The programs that a service starts as processes of their own, from `bundle.workers` in its package.json. */
function workersOf({ directory, bundle }) {
  return Object.entries(bundle?.workers ?? {}).map(([out, entry]) => ({ in: `${directory}/${entry}`, out }));
}

/** Drops these services' lines from the command's list of what it can load. */
function leaveOut(names) {
  const isKept = (line) => names.every((name) => !line.includes(`"${name}/`));
  const load = ({ path }) => ({
    contents: readFileSync(path, "utf8").split("\n").filter(isKept).join("\n"),
    loader: "ts",
  });
  return { name: "leave-out", setup: (plugin) => plugin.onLoad({ filter: /hexad\/src\/installed\.ts$/ }, load) };
}

async function bundleService(name) {
  const service = workspaces.get(`@hexad/${name}`);
  const others = services.filter((other) => other !== service).map((other) => other.name);
  const outdir = `${service.directory}/dist`;
  rmSync(outdir, { recursive: true, force: true });
  await bundle([{ in: MAIN, out: "main" }, ...workersOf(service)], outdir, [leaveOut(others)]);
  cpSync("dist/console", `${outdir}/console`, { recursive: true });
  const { version, type, engines } = root;
  const needed = Object.entries(runtimeDependencies(["@hexad/command"], others));
  const dependencies = Object.fromEntries(needed.filter(([dependency]) => !INLINED.test(dependency)));
  const manifest = { name: `hexad-${name}`, version, description: service.description, type, engines };
  const json = JSON.stringify({ ...manifest, bin: { hexad: "main.js" }, dependencies }, null, 2);
  writeFileSync(`${outdir}/package.json`, `${json}\n`);
}

const targets = {
  command: () => bundle([{ in: MAIN, out: "hexad" }, ...services.flatMap(workersOf)], "dist"),
  service: bundleService,
  bench: () => bundle({ bench: "apps/bench/src/main.ts" }, "apps/bench/dist"),
};
const [target, name] = process.argv.slice(2);
await targets[target](name);
