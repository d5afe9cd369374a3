import { execFile } from "node:child_process";
import { mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";

const INSTALL_STEP_TIMEOUT_MS = 300_000;

async function run(command: string, args: string[], cwd: string): Promise<void> {
  await promisify(execFile)(command, args, { cwd, timeout: INSTALL_STEP_TIMEOUT_MS, maxBuffer: 64 << 20 });
}

/** Unpacks Debian packages into `prefix`. With package lists of its own, apt needs no root. */
export async function unpackDebian(packages: string[], prefix: string): Promise<void> {
  const work = join(prefix, "apt");
  await mkdir(join(work, "lists", "partial"), { recursive: true });
  await mkdir(join(work, "archives", "partial"), { recursive: true });
  const options = ["-o", `Dir::State::Lists=${join(work, "lists")}`, "-o", `Dir::Cache=${work}`];
  await run("apt-get", [...options, "update"], work);
  await run("apt-get", [...options, "download", ...packages], work);
  for (const file of await readdir(work)) {
    if (file.endsWith(".deb")) await run("dpkg", ["-x", file, prefix], work);
  }
  await rm(work, { recursive: true });
}

/** Installs a conda-forge package into `prefix`, which must not exist yet. */
export async function installConda(name: string, prefix: string): Promise<void> {
  const args = ["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"];
  await run("micromamba", [...args, "--prefix", prefix, name], join(prefix, ".."));
}
