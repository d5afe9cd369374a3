// Installs and builds. It runs on a fresh clone, so it may import nothing but Node itself.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const binaries = join(root, "node_modules", ".bin");
const stampFile = join(root, "node_modules", ".hexad-lockfile");

function run(command, args, { quiet = false } = {}) {
  const env = { ...process.env, PATH: binaries + delimiter + process.env.PATH, NX_ISOLATE_PLUGINS: "false" };
  // Never stdout: `npm pack` and `npm start` own it.
  const stdio = quiet ? ["ignore", "pipe", "pipe"] : ["ignore", 2, 2];
  const result = spawnSync(command, args, { cwd: root, env, stdio, encoding: "utf8" });
  if (result.status === 0) return;
  if (quiet) console.error(result.stdout ?? "", result.stderr ?? "");
  console.error(`hexad: "${command} ${args.join(" ")}" failed${result.error ? `: ${result.error.message}` : ""}`);
  process.exit(1);
}

function install() {
  const lockfile = createHash("sha256")
    .update(readFileSync(join(root, "package-lock.json")))
    .digest("hex");
  const stamp = existsSync(stampFile) ? readFileSync(stampFile, "utf8") : undefined;
  const npmJustInstalled = ["install", "ci"].includes(process.env.npm_command);
  const stale = stamp !== undefined && stamp !== lockfile && !npmJustInstalled;
  if (stale || !existsSync(join(binaries, "nx"))) {
    console.error("hexad: installing dependencies");
    // The flags undo what an outer `npm install --global`, `--omit=dev` or `--dry-run` passes down.
    run("npm", ["ci", "--include=dev", "--ignore-scripts", "--global=false", "--no-dry-run", "--prefix", "."]);
  }
  writeFileSync(stampFile, lockfile);
}

const [major, minor] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`hexad: needs Node 20.19 or later, and this is ${process.versions.node}`);
  process.exit(1);
}
install();
run("nx", ["run", process.argv[2] ?? "command:bundle", "--output-style=static"], { quiet: true });
