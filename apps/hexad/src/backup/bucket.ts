// Backups in an object store: one object for each, named after the time at which it began.
import { Readable } from "node:stream";
import { messageOf } from "@hexad/errors";
import { openS3, type S3Location } from "@hexad/s3";
import type { Encryption } from "./encryption.ts";
import { type OpenBackup, verify } from "./restore.ts";

const NAME = /^hexad-\d{8}T\d{6}\.\d{3}Z\.backup(\.age)?$/;

interface UploadOptions {
  encryption: Encryption | undefined;
  /** How many backups may stay. Without it, all. */
  keep: number | undefined;
  signal: AbortSignal;
}

/** Uploads a backup and reads it back. Only if that is whole does it stay, and older ones go. Returns its URL. */
export async function saveToBucket(url: string, plain: AsyncIterable<Uint8Array>, options: UploadOptions) {
  const { encryption, keep, signal } = options;
  const bucket = await openS3(url);
  const name = `hexad-${new Date().toISOString().replace(/[-:]/g, "")}.backup${encryption ? ".age" : ""}`;
  await bucket.upload(name, Readable.from(encryption?.encrypt(plain) ?? plain, { signal }));
  try {
    const stored = opener(bucket, name, signal);
    await verify(() => encryption?.decrypt(stored()) ?? stored());
  } catch (error) {
    await bucket.remove(name).catch(() => undefined);
    throw new Error(`the backup could not be read back, so it was not kept: ${messageOf(error)}`, { cause: error });
  }
  if (keep !== undefined) {
    const others = (await backupsIn(bucket)).filter((other) => other !== name);
    for (const old of others.slice(keep - 1)) await bucket.remove(old);
  }
  return `${bucket.name}/${name}`;
}

/** The backup that a URL names, or the newest one under it. */
export async function findInBucket(url: string): Promise<{ url: string; open: OpenBackup }> {
  const [, folder = url, named] = /^(\w+:\/\/.+)\/([^/]+\.backup(?:\.age)?)$/.exec(url) ?? [];
  const bucket = await openS3(folder);
  const name = named ?? (await backupsIn(bucket))[0];
  if (name === undefined) throw new Error(`there is no backup in ${bucket.name}`);
  return { url: `${bucket.name}/${name}`, open: opener(bucket, name, new AbortController().signal) };
}

/** The newest first. */
async function backupsIn(bucket: S3Location): Promise<string[]> {
  return (await bucket.list())
    .filter((name) => NAME.test(name))
    .sort()
    .reverse();
}

function opener(bucket: S3Location, name: string, signal: AbortSignal): OpenBackup {
  return async function* () {
    const bytes = await bucket.read(name, 0, signal);
    if (bytes === undefined) throw new Error(`there is no ${bucket.name}/${name}`);
    yield* bytes;
  };
}
