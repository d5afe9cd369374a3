import { createWriteStream, existsSync, fstatSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { hasErrorCode } from "@hexad/errors";
import { isUrl } from "@hexad/s3";
import { ArchiveEncoder } from "./archive.ts";
import { saveToBucket } from "./bucket.ts";
import type { Stores } from "./stores.ts";

/** By service. */
export type Totals = Record<string, { keys: number; bytes: number }>;

interface Options {
  force?: boolean;
  /** Public keys, each of whose secret keys can open the backup. */
  recipient?: string[];
  keep?: number;
  signal: AbortSignal;
}

/** Writes a backup to standard output for "-", or else to a file or an object that appears only when it is whole. */
export async function backUp(stores: Stores, path: string, { force, recipient, keep, signal }: Options) {
  const encryption = recipient && (await (await import("./encryption.ts")).checkableEncryption(recipient));
  const totals: Totals = {};
  async function* pieces(): AsyncGenerator<Buffer> {
    const archive = new ArchiveEncoder();
    yield archive.start([...stores.keys()]);
    for (const [service, store] of stores) {
      const total = (totals[service] = { keys: 0, bytes: 0 });
      yield archive.service(service);
      for await (const keys of store.snapshot(signal)) {
        total.keys += keys.length;
        for (const { dump } of keys) total.bytes += dump.length;
        yield archive.keys(keys);
      }
    }
    if (Object.values(totals).every(({ keys }) => keys === 0))
      throw new Error("there is no data of these services; check the address and the prefix of their store");
    yield archive.end();
  }

  if (isUrl(path)) return { totals, url: await saveToBucket(path, pieces(), { encryption, keep, signal }) };
  try {
    const bytes = encryption?.encrypt(pieces()) ?? pieces();
    await (path === "-" ? writeToStdout(bytes, signal) : writeToFile(bytes, path, { force, signal }));
    return { totals };
  } catch (error) {
    if (!hasErrorCode(error, "ENOSPC")) throw error;
    throw new Error("the disk is full, so the backup was not saved; free some space, or write it elsewhere", {
      cause: error,
    });
  }
}

async function writeToStdout(pieces: AsyncIterable<Uint8Array>, signal: AbortSignal): Promise<void> {
  const { isTTY, fd } = process.stdout;
  if (isTTY) throw new Error("a backup is binary; redirect it, or name a file");
  const target = fstatSync(fd);
  if (target.isFIFO() || target.isSocket()) return pipeline(pieces, process.stdout, { end: false, signal });
  // On a file, process.stdout ignores a short write, which is how a disk that fills up shows first.
  await pipeline(pieces, createWriteStream("", { fd, autoClose: false }), { signal });
}

async function writeToFile(pieces: AsyncIterable<Uint8Array>, path: string, { force, signal }: Options): Promise<void> {
  if (!force && existsSync(path)) throw new Error(`${path} exists; choose another name, or add --force`);
  if (!existsSync(dirname(path))) throw new Error(`there is no directory ${dirname(path)}`);
  const draft = `${path}.${process.pid}.tmp`;
  try {
    await pipeline(pieces, createWriteStream(draft, { mode: 0o600, flush: true }), { signal });
    await rename(draft, path);
    await using directory = await open(dirname(path));
    await directory.sync();
  } finally {
    await rm(draft, { force: true });
  }
}
