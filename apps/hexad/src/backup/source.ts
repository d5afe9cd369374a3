import { createReadStream, createWriteStream } from "node:fs";
import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { notify } from "@hexad/cli";
import { orIfMissing } from "@hexad/errors";
import { readText } from "@hexad/input";
import { isUrl } from "@hexad/s3";
import { findInBucket } from "./bucket.ts";
import type { OpenBackup } from "./restore.ts";

const READ_BYTES = 1 << 20;

/** Makes a backup readable for the length of `use`: a file, "-" for standard input, or an s3:// URL. */
export async function withBackup(
  source: string,
  identityFile: string | undefined,
  use: (open: OpenBackup) => Promise<void>,
) {
  const decrypt = identityFile === undefined ? undefined : await readIdentity(identityFile);
  const usePlain = (open: OpenBackup) => use(() => decrypt?.(open()) ?? open());
  const useFile = (path: string) => usePlain(() => createReadStream(path, { highWaterMark: READ_BYTES }));

  if (isUrl(source)) {
    const { url, open } = await findInBucket(source);
    notify(`reading ${url}`);
    return usePlain(open);
  }
  if (source !== "-") {
    const found = await orIfMissing(stat(source), undefined);
    if (!found?.isFile()) throw new Error(`${source} is not a file; for a pipe, use - and standard input`);
    return useFile(source);
  }
  // A backup is read twice, so one from a pipe is first copied to a file.
  const directory = await mkdtemp(join(tmpdir(), "hexad-restore-"));
  try {
    await pipeline(process.stdin, createWriteStream(join(directory, "backup")));
    await useFile(join(directory, "backup"));
  } finally {
    await rm(directory, { recursive: true });
  }
}

async function readIdentity(file: string) {
  const { decrypterFor } = await import("./encryption.ts");
  return decrypterFor(await readText(file, READ_BYTES));
}
