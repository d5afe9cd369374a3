import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "@hexad/errors";
import { isOutage, type Redis } from "@hexad/redis";
import type { Tokens } from "./acl/tokens.ts";
import type { Datacenters } from "./datacenters.ts";
import type { Scopes } from "./scopes.ts";
import { followChanges } from "./store/tail.ts";

const SWEEP_MS = 250;
const PURGE_MS = 5000;
const TOKEN_EXPIRY_MS = 600_000;

interface Parts {
  redis: Redis;
  datacenters: Datacenters;
  scopes: Scopes;
  tokens: Tokens;
  historyMs: number;
  warn: (message: string) => void;
}

/** Starts the background work, and returns what stops it. Every replica does all of it, so none needs to lead. */
export function startUpkeep({ redis, datacenters, scopes, tokens, historyMs, warn }: Parts): () => Promise<void> {
  const stopping = new AbortController();
  const { signal } = stopping;

  /** The connection reports outages itself, and a lasting failure is told once. */
  function reporter(what: string) {
    let last: string | undefined;
    return (error: unknown) => {
      const message = messageOf(error);
      if (!isOutage(error) && message !== last) warn(`${what} failed: ${message}`);
      last = message;
    };
  }

  /** Work that returns true has more to do, and runs again at once. */
  async function repeat(what: string, everyMs: number, work: () => Promise<unknown>): Promise<void> {
    const report = reporter(what);
    while (await sleep(everyMs, true, { signal }).catch(() => false)) {
      while (!signal.aborted && (await work().catch(report)) === true);
    }
  }

  const running = [
    followChanges(redis, datacenters.all, signal, reporter("following changes")),
    ...datacenters.all.map(({ writer }) => repeat("the sweep", SWEEP_MS, () => writer.sweep(historyMs))),
    repeat("emptying deleted namespaces", PURGE_MS, () => scopes.purgeDeleted()),
    repeat("dropping expired tokens", TOKEN_EXPIRY_MS, () => tokens.dropExpired()),
  ];
  return async () => {
    stopping.abort();
    await Promise.all(running);
  };
}
