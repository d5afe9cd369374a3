import { randomUUID } from "node:crypto";
import { type FileHandle, open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { digestHead, normalAccount } from "../accounts.ts";

const PILES = 256;
const ACCOUNTS_PER_PART = 5000;

/**
 * Gives each account once, for a dry run, which cannot leave that to Redis. A long list is dealt into temporary files
 * by digest, so that only one of them is in memory at a time.
 */
export async function* distinctAccounts(parts: AsyncIterable<string[]>, inMemory = 200_000): AsyncGenerator<string[]> {
  const piles = Array.from({ length: PILES }, (): { waiting: string[]; file?: FileHandle } => ({ waiting: [] }));
  try {
    let waiting = 0;
    for await (const part of parts) {
      for (const text of part) {
        const account = normalAccount(text) ?? text;
        piles[digestHead(account) % PILES]?.waiting.push(account);
      }
      if ((waiting += part.length) < inMemory) continue;
      waiting = 0;
      for (const pile of piles.filter((each) => each.waiting.length > 0)) {
        await (pile.file ??= await namelessFile()).appendFile(`${pile.waiting.splice(0).join("\n")}\n`);
      }
    }
    for (const pile of piles) {
      const distinct = new Set(pile.waiting);
      for await (const account of pile.file?.readLines({ start: 0, autoClose: false }) ?? []) distinct.add(account);
      const accounts = [...distinct];
      for (let at = 0; at < accounts.length; at += ACCOUNTS_PER_PART) yield accounts.slice(at, at + ACCOUNTS_PER_PART);
    }
  } finally {
    for (const { file } of piles) await file?.close();
  }
}

/** It has no name, so not even a kill leaves accounts behind. */
async function namelessFile(): Promise<FileHandle> {
  const path = join(tmpdir(), `hexad-${randomUUID()}`);
  const file = await open(path, "ax+", 0o600);
  await rm(path);
  return file;
}
