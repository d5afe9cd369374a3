import { opendir, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { orIfMissing } from "@hexad/errors";
import { displayName, InputError, type Progress, readLineBlocks } from "@hexad/input";
import type { HashBatch } from "../hash-batch.ts";
import { HASH_KINDS, PREFIX_COUNT } from "../hash-kinds.ts";
import { HashParser } from "./hash-parser.ts";

const MAX_LINE_BYTES = 4096;
const RANGE_FILE = /^([\da-f]{5})(\.txt)?(\.gz)?$/i;

/** Reads a file, standard input, a directory of range files, or a directory with one of those for each hash type. */
export async function* readHashes(path: string, progress?: Progress): AsyncGenerator<HashBatch> {
  if (path === "-" || !(await isDirectory(path))) {
    yield* readFile(new HashParser(), path, progress);
    return;
  }
  let found = yield* readRangeFiles(path, progress);
  for (const { name } of HASH_KINDS) {
    if (await isDirectory(join(path, name))) found += yield* readRangeFiles(join(path, name), progress);
  }
  if (found === 0) throw new InputError(path, undefined, "it holds no range files, which have names such as 5BAA6.txt");
}

async function* readFile(parser: HashParser, path: string, progress?: Progress): AsyncGenerator<HashBatch> {
  parser.startFile({ name: displayName(path), prefix: prefixOf(basename(path)) });
  for await (const block of readLineBlocks(path, { maxLineBytes: MAX_LINE_BYTES, progress }, () => parser.linesRead)) {
    const batch = parser.parse(block);
    if (batch) yield batch;
  }
}

/** Returns how many there were. Other files, such as a downloader's own notes, are passed over. */
async function* readRangeFiles(directory: string, progress?: Progress): AsyncGenerator<HashBatch, number> {
  const names = new Array<string | undefined>(PREFIX_COUNT);
  let total = 0;
  for await (const { name } of await opendir(directory, { bufferSize: 1024 })) {
    const prefix = prefixOf(name);
    if (prefix === undefined) continue;
    const twin = names[prefix];
    if (twin !== undefined)
      throw new InputError(directory, undefined, `${twin} and ${name} are the same range; remove one`);
    names[prefix] = name;
    total++;
  }
  const parser = new HashParser();
  let done = 0;
  for (const name of names) {
    if (name === undefined) continue;
    yield* readFile(parser, join(directory, name));
    progress?.(++done, total);
  }
  return total;
}

function prefixOf(fileName: string): number | undefined {
  const digits = RANGE_FILE.exec(fileName)?.[1];
  return digits === undefined ? undefined : parseInt(digits, 16);
}

async function isDirectory(path: string): Promise<boolean> {
  return (await orIfMissing(stat(path), undefined))?.isDirectory() ?? false;
}
