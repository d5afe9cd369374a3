import { type ChildProcess, spawn } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, orIfMissing } from "@hexad/errors";
import { type Program, provideProgram } from "@hexad/programs";
import { Redis as Client } from "ioredis";
import { nodeOptions } from "./link.ts";
import { parseRedisUrl } from "./url.ts";

const LOG_FILE = "redis.log";

/** A redis-server of version 7.0 or later: the one on the PATH, or else a private install. */
export function redisServerProgram(notify?: (message: string) => void): Promise<Program> {
  const install = process.platform === "darwin" ? "brew install redis" : "sudo apt-get install redis-server";
  return provideProgram(
    {
      names: ["redis-server", "valkey-server"],
      version: { args: ["--version"], accept: /\bv=([7-9]|\d{2,})\./ },
      debian: ["redis-server", "redis-tools", "libjemalloc2", "liblzf1", "libatomic1"],
      conda: "redis-server",
      advice: `Set HEXAD_REDIS_URL to a Redis of version 7.0 or later, or run: ${install}`,
    },
    notify,
  );
}

/** Starts a redis-server on loopback with its files in `directory`. Settings go in a file, where `ps` cannot see them. */
export async function spawnRedis(
  program: Program,
  directory: string,
  settings: Record<string, string | number>,
  { detached = false, sentinel = false } = {},
): Promise<ChildProcess> {
  const config = join(directory, "redis.conf");
  const lines = Object.entries({ bind: "127.0.0.1", save: "", logfile: LOG_FILE, ...settings });
  await writeFile(config, lines.map(([name, value]) => `${name} "${value}"\n`).join(""), { mode: 0o600 });
  const child = spawn(program.path, [config, ...(sentinel ? ["--sentinel"] : [])], {
    cwd: directory,
    env: program.env,
    detached,
    stdio: "ignore",
  });
  await new Promise((resolve, reject) => child.once("spawn", resolve).once("error", reject));
  return child;
}

/** Runs commands on a connection that is made once and not retried. */
export async function withConnection<T>(url: string, use: (client: Client) => Promise<T>): Promise<T> {
  const address = parseRedisUrl(url);
  if (address.form !== "single") throw new Error("withConnection takes the URL of one server");
  const client = new Client({
    ...nodeOptions(address, ""),
    ...address.nodes[0],
    db: address.db,
    lazyConnect: true,
    enableReadyCheck: false,
    retryStrategy: null,
    commandTimeout: 3000,
  });
  client.on("error", () => undefined);
  try {
    await client.connect();
    return await use(client);
  } finally {
    client.disconnect();
  }
}

/** Waits until Redis has loaded its data and answers, for as long as `starting` says that there is hope. */
export async function waitForRedis(url: string, directory: string, starting: () => boolean): Promise<void> {
  for (;;) {
    try {
      await withConnection(url, (client) => client.ping());
      return;
    } catch (error) {
      if (!starting() && !messageOf(error).startsWith("LOADING")) {
        const log = join(directory, LOG_FILE);
        const lastLine = (await orIfMissing(readFile(log, "utf8"), "")).trimEnd().split("\n").at(-1);
        throw new Error(`Redis did not start; ${log} ends with: ${lastLine ?? ""}`, { cause: error });
      }
    }
    await sleep(25);
  }
}
