import { randomBytes } from "node:crypto";
import { link, mkdir, readFile, realpath, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hasErrorCode, messageOf } from "@hexad/errors";
import { freePort } from "@hexad/programs";
import { redisServerProgram, spawnRedis, waitForRedis, withConnection } from "./server-process.ts";

const WATCH_INTERVAL_MS = 1000;

interface Address {
  port: number;
  password: string;
}

export interface ManagedRedis {
  url: string;
  stop(): Promise<void>;
}

type Notify = (message: string) => void;

/**
 * Runs a private, password-protected, durable Redis in `directory`, and restarts it if it dies. One that is already
 * running there, as it is after a crash, is taken over.
 */
export async function runManagedRedis(directory: string, notify: Notify): Promise<ManagedRedis> {
  const { address, home } = await ensureRunning(directory, notify);
  const stopping = new AbortController();
  async function watch(): Promise<void> {
    while (await sleep(WATCH_INTERVAL_MS, true, { signal: stopping.signal }).catch(() => false)) {
      try {
        // A Redis that is only slow or paused still holds its port.
        if (!(await isPortFree(address))) continue;
        notify("the local Redis stopped; starting it again");
        await launch(address, home, notify);
      } catch (error) {
        notify(messageOf(error));
      }
    }
  }
  const watching = watch();
  return {
    url: urlOf(address),
    async stop() {
      stopping.abort();
      await watching;
      await shutDown(address);
    },
  };
}

/** The same Redis, for the length of a command. The last of its users to leave stops it. */
export async function borrowManagedRedis(directory: string, notify: Notify): Promise<ManagedRedis> {
  const { address } = await ensureRunning(directory, notify);
  const isAlone = async () =>
    /^connected_clients:1\r?$/m.test(await withConnection(urlOf(address), (client) => client.info("clients")));
  return {
    url: urlOf(address),
    async stop() {
      // The command's own connection takes a moment to close.
      for (let tries = 0; tries < 10; tries++) {
        if (await isAlone().catch(() => false)) return shutDown(address);
        await sleep(25);
      }
    },
  };
}

async function ensureRunning(directory: string, notify: Notify): Promise<{ address: Address; home: string }> {
  await mkdir(directory, { recursive: true, mode: 0o700 });
  const home = await realpath(directory);
  const address = await storedAddress(home);
  if (await servesFrom(address, home)) {
    await waitForRedis(urlOf(address), home, () => false);
  } else {
    await keepOrMovePort(address, home);
    await launch(address, home, notify);
  }
  return { address, home };
}

async function shutDown(address: Address): Promise<void> {
  // Success closes the connection, which the client reports as a failure.
  await withConnection(urlOf(address), (client) => client.shutdown()).catch(() => undefined);
  for (let tries = 0; tries < 200 && !(await isPortFree(address)); tries++) await sleep(25);
}

function urlOf({ port, password }: Address): string {
  return `redis://:${password}@127.0.0.1:${port}`;
}

async function isPortFree({ port }: Address): Promise<boolean> {
  return (await freePort(port)) === port;
}

/** The port is kept, because it is also the lock: a second Redis on the same files would fail to bind it. */
async function storedAddress(home: string): Promise<Address> {
  const file = join(home, "address.json");
  const draft = await draftAddress(home, { port: await freePort(), password: randomBytes(24).toString("hex") });
  await link(draft, file).catch((error: unknown) => {
    if (!hasErrorCode(error, "EEXIST")) throw error;
  });
  await rm(draft);
  return JSON.parse(await readFile(file, "utf8")) as Address;
}

async function keepOrMovePort(address: Address, home: string): Promise<void> {
  if ((await isPortFree(address)) || (await servesFrom(address, home))) return;
  address.port = await freePort();
  await rename(await draftAddress(home, address), join(home, "address.json"));
}

async function draftAddress(home: string, address: Address): Promise<string> {
  const draft = join(home, `address-${process.pid}.tmp`);
  await writeFile(draft, JSON.stringify(address), { mode: 0o600, flush: true });
  return draft;
}

/** A copy of a data directory has the same port and password, so ask Redis where its files are. */
async function servesFrom(address: Address, home: string): Promise<boolean> {
  try {
    const reply = await withConnection(urlOf(address), (client) => client.config("GET", "dir"));
    return Object.values(reply as object).includes(home);
  } catch (error) {
    if (!/timed out/i.test(messageOf(error))) return false;
    // Moving on could put a second Redis on the files of one that is only paused.
    throw new Error(`what holds the local Redis's port, ${address.port}, does not answer; end that process`, {
      cause: error,
    });
  }
}

async function launch(address: Address, home: string, notify: Notify): Promise<void> {
  const settings = {
    port: address.port,
    requirepass: address.password,
    appendonly: "yes",
    appendfsync: "always",
    "maxmemory-policy": "noeviction",
  };
  // Detached, so that Ctrl-C reaches Hexad alone, which still needs Redis while it drains.
  const child = await spawnRedis(await redisServerProgram(notify), home, settings, { detached: true });
  child.unref();
  await waitForRedis(urlOf(address), home, () => child.exitCode === null && child.signalCode === null);
}
