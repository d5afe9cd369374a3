import { opendir, stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { isUrl, openS3 } from "@hexad/s3";
import type { BundleLocation } from "../../domain/bundle.ts";
import { BUNDLE_FILE, PART_NAME } from "./bundle-file.ts";
import { DirectoryLocation } from "./directory-location.ts";

/** A directory, or s3://bucket/prefix. */
export async function openLocation(target: string): Promise<BundleLocation> {
  return isUrl(target) ? await openS3(target) : new DirectoryLocation(target.replace(/(.)\/$/, "$1"));
}

/** The location of the bundle that `import` was given, or undefined if it was given anything else. */
export async function findBundle(path: string): Promise<BundleLocation | undefined> {
  if (isUrl(path)) return openLocation(path.replace(/\/bundle\.json$/, ""));
  if (isBundleFile(basename(path))) return openLocation(dirname(path));
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return undefined;
  // One name at a time, since a directory of range files has a million.
  for await (const { name } of await opendir(path, { bufferSize: 1024 })) {
    if (isBundleFile(name)) return openLocation(path);
  }
  return undefined;
}

function isBundleFile(name: string): boolean {
  return name === BUNDLE_FILE || PART_NAME.test(name);
}
