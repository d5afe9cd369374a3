import { execFile } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { promisify } from "node:util";
import { hasErrorCode } from "@hexad/errors";
import { installConda, unpackDebian } from "./installers.ts";

export interface ProgramWanted {
  /** The executable's name, then any that will do in its place. */
  names: [string, ...string[]];
  /** Arguments that make it print its version, and what an acceptable version's output looks like. */
  version: { args: string[]; accept: RegExp };
  /** Its Debian package, and those of the libraries that a base system may lack. */
  debian?: string[];
  /** Its conda-forge package. */
  conda?: string;
  /** Where that package puts it, if not in `bin`. */
  directory?: string;
  /** What to do by hand when it cannot be fetched. */
  advice: string;
}

export interface Program {
  path: string;
  /** The environment to run it in: a private install brings its own libraries. */
  env: NodeJS.ProcessEnv;
}

export class ProgramUnavailable extends Error {}

/** The first of these that can be run. A name with a slash is a path, and any other is looked for on the PATH. */
export function findExecutable(names: string[]): string | undefined {
  return names
    .flatMap((name) =>
      name.includes("/") ? resolve(name) : pathDirectories().map((directory) => resolve(directory, name)),
    )
    .find((path) => {
      const stats = existsSync(path) ? statSync(path) : undefined;
      return stats?.isFile() && (stats.mode & 0o111) !== 0;
    });
}

/** Unpacks Debian packages that hold data into the user's cache, once, and returns the directory that stands for `/`. */
export async function provideDebianFiles(name: string, packages: string[]): Promise<string> {
  const prefix = join(cacheDirectory(), name);
  if (existsSync(prefix)) return prefix;
  await mkdir(cacheDirectory(), { recursive: true });
  const scratch = await mkdtemp(`${prefix}-`);
  try {
    await unpackDebian(packages, scratch);
    await rename(scratch, prefix);
  } catch (error) {
    if (!existsSync(prefix))
      throw new ProgramUnavailable(`Debian's ${packages.join(", ")} could not be fetched`, { cause: error });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
  return prefix;
}

/** Finds a program on the PATH or in the user's cache, and otherwise installs it into that cache. Never needs root. */
export async function provideProgram(wanted: ProgramWanted, notify?: (message: string) => void): Promise<Program> {
  const [name] = wanted.names;
  const cache = cacheDirectory();
  const prefix = join(cache, name);
  const present = (await findIn(pathDirectories(), process.env, wanted)) ?? (await findUnder(prefix, wanted));
  if (present) return present;

  notify?.(`no suitable ${name} is on the PATH; fetching one into ${prefix}`);
  const { debian, conda } = wanted;
  const installers = [
    ...(debian ? [(into: string) => unpackDebian(debian, into)] : []),
    ...(conda ? [(into: string) => installConda(conda, into)] : []),
  ];
  for (const install of installers) {
    // A missing package manager and a closed network end the same way: try the next, then give the advice.
    const installed = await installInto(cache, prefix, wanted, install).catch(() => undefined);
    if (installed) return installed;
  }
  throw new ProgramUnavailable(`no suitable ${name} is installed, and none could be fetched. ${wanted.advice}`);
}

/** Installs beside `prefix` and renames, so that processes installing at once never see half an install. */
async function installInto(
  cache: string,
  prefix: string,
  wanted: ProgramWanted,
  install: (into: string) => Promise<void>,
): Promise<Program | undefined> {
  await mkdir(cache, { recursive: true });
  const scratch = await mkdtemp(`${prefix}-`);
  const fresh = join(scratch, "new");
  try {
    await install(fresh);
    if (!(await findUnder(fresh, wanted))) return undefined;
    if (await findUnder(prefix, wanted)) return await findUnder(prefix, wanted);
    await rm(prefix, { recursive: true, force: true });
    await rename(fresh, prefix).catch((error: unknown) => {
      if (!hasErrorCode(error, "ENOTEMPTY", "EEXIST")) throw error;
    });
    return await findUnder(prefix, wanted);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

function findUnder(prefix: string, wanted: ProgramWanted): Promise<Program | undefined> {
  const debianLibraries = join(prefix, "usr", "lib");
  const libraries = existsSync(debianLibraries)
    ? [debianLibraries, ...readdirSync(debianLibraries).map((architecture) => join(debianLibraries, architecture))]
    : [];
  const env = libraries.length > 0 ? { ...process.env, LD_LIBRARY_PATH: libraries.join(delimiter) } : process.env;
  const directories = [wanted.directory ?? "bin", "usr/bin", "usr/sbin"].map((directory) => join(prefix, directory));
  return findIn(directories, env, wanted);
}

async function findIn(directories: string[], env: NodeJS.ProcessEnv, wanted: ProgramWanted) {
  const paths = wanted.names.flatMap((name) => directories.map((directory) => join(directory, name)));
  for (const path of paths.filter((candidate) => existsSync(candidate))) {
    // Some programs print their version and exit with an error.
    const output = await promisify(execFile)(path, wanted.version.args, { env, timeout: 30_000 }).catch(
      (error: unknown) => error as { stdout?: string; stderr?: string },
    );
    if (wanted.version.accept.test(`${output.stdout ?? ""}${output.stderr ?? ""}`)) return { path, env };
  }
  return undefined;
}

export function cacheDirectory(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "hexad");
}

function pathDirectories(): string[] {
  return (process.env.PATH ?? "").split(delimiter).filter(Boolean);
}
