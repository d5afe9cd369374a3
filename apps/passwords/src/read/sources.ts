import { opendir, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { orIfMissing } from "@hexad/errors";
import { displayName, InputError, type Progress, readLineBlocks } from "@hexad/input";
import type { HashBatch } from "../hash-batch.ts";
import { PREFIX_COUNT } from "../hash-kinds.ts";
import { HashParser } from "./hash-parser.ts";

const MAX_LINE_BYTES = 4096;
const HASH_TYPE_DIRECTORY = /^(sha-?1|ntlm)$/i;
const RANGE_FILE = /^([\da-f]{5})(\.txt)?(\.gz)?$/i;

/** Reads a file, standard input, a directory of range files, or a directory with one of those for each hash type. */
export async function* readHashes(path: string, progress?: Progress): AsyncGenerator<HashBatch> {
  if (path === "-" || !(await isDirectory(path))) {
    yield* readFile(new HashParser(), path, progress);
    return;
  }
  const names = await namesIn(path);
  if (names.ranges.length > 0) yield* readRangeFiles(path, names.ranges, progress);
  for (const name of names.hashTypes) {
    const directory = join(path, name);
    yield* readRangeFiles(directory, (await namesIn(directory)).ranges, progress);
  }
  if (names.ranges.length + names.hashTypes.length === 0) throw noRanges(path);
}

async function* readFile(parser: HashParser, path: string, progress?: Progress): AsyncGenerator<HashBatch> {
  parser.startFile({ name: displayName(path), prefix: prefixOf(basename(path)) });
  for await (const block of readLineBlocks(path, { maxLineBytes: MAX_LINE_BYTES, progress }, () => parser.linesRead)) {
    const batch = parser.parse(block);
    if (batch) yield batch;
  }
}

/** A directory that gives nothing is an error, or one of two hash types could be skipped unnoticed. */
async function* readRangeFiles(directory: string, names: string[], progress?: Progress): AsyncGenerator<HashBatch> {
  const parser = new HashParser();
  let empty = true;
  for (const [i, name] of names.entries()) {
    for await (const batch of readFile(parser, join(directory, name))) {
      empty = false;
      yield batch;
    }
    progress?.(i + 1, names.length);
  }
  if (empty) throw noRanges(directory);
}

/** The range files in the order of their prefixes. Other files, such as a downloader's own notes, are passed over. */
async function namesIn(directory: string): Promise<{ ranges: string[]; hashTypes: string[] }> {
  const byPrefix = new Array<string | undefined>(PREFIX_COUNT);
  const hashTypes: string[] = [];
  for await (const { name } of await opendir(directory, { bufferSize: 1024 })) {
    const prefix = prefixOf(name);
    if (prefix === undefined) {
      if (HASH_TYPE_DIRECTORY.test(name) && (await isDirectory(join(directory, name)))) hashTypes.push(name);
      continue;
    }
    const twin = byPrefix[prefix];
    if (twin !== undefined)
      throw new InputError(directory, undefined, `${twin} and ${name} are the same range; remove one`);
    byPrefix[prefix] = name;
  }
  // Backwards, which puts SHA-1 first.
  return {
    ranges: byPrefix.filter((name) => name !== undefined),
    hashTypes: hashTypes.sort((a, b) => b.localeCompare(a, "en")),
  };
}

function noRanges(directory: string): InputError {
  return new InputError(
    directory,
    undefined,
    "it holds no range files with hashes; those have names such as 5BAA6.txt",
  );
}

function prefixOf(fileName: string): number | undefined {
  const digits = RANGE_FILE.exec(fileName)?.[1];
  return digits === undefined ? undefined : parseInt(digits, 16);
}

async function isDirectory(path: string): Promise<boolean> {
  return (await orIfMissing(stat(path), undefined))?.isDirectory() ?? false;
}
