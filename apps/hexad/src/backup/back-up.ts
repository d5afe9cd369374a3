import { createWriteStream, existsSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Redis } from "@hexad/redis";
import { ArchiveEncoder } from "./archive.ts";
import { snapshot } from "./snapshot.ts";

/** By service. */
export type Totals = Record<string, { keys: number; bytes: number }>;

interface Options {
  force?: boolean;
  signal: AbortSignal;
}

/** Writes a backup to standard output for "-", or else to a file that appears only when it is whole. */
export async function backUp(
  connections: Map<string, Redis>,
  path: string,
  { force, signal }: Options,
): Promise<Totals> {
  const totals: Totals = {};
  async function* pieces(): AsyncGenerator<Buffer> {
    const archive = new ArchiveEncoder();
    yield archive.start([...connections.keys()]);
    for (const [service, redis] of connections) {
      const total = (totals[service] = { keys: 0, bytes: 0 });
      yield archive.service(service);
      for await (const keys of snapshot(redis, service, signal)) {
        total.keys += keys.length;
        for (const { dump } of keys) total.bytes += dump.length;
        yield archive.keys(keys);
      }
    }
    if (Object.values(totals).every(({ keys }) => keys === 0))
      throw new Error("Redis has no data of these services; check HEXAD_REDIS_URL and HEXAD_REDIS_PREFIX");
    yield archive.end();
  }

  if (path === "-") {
    if (process.stdout.isTTY) throw new Error("a backup is binary; redirect it, or name a file");
    await pipeline(pieces, process.stdout, { end: false, signal });
    return totals;
  }
  if (!force && existsSync(path)) throw new Error(`${path} exists; choose another name, or add --force`);
  if (!existsSync(dirname(path))) throw new Error(`there is no directory ${dirname(path)}`);
  const draft = `${path}.${process.pid}.tmp`;
  try {
    await pipeline(pieces, createWriteStream(draft, { mode: 0o600, flush: true }), { signal });
    await rename(draft, path);
    await using directory = await open(dirname(path));
    await directory.sync();
    return totals;
  } finally {
    await rm(draft, { force: true });
  }
}
