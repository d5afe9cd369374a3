import { open } from "node:fs/promises";
import { pipeline } from "node:stream";
import { TextDecoder } from "node:util";
import { createGunzip } from "node:zlib";
import { hasErrorCode, messageOf } from "@hexad/errors";
import { InputError, type Progress } from "./input-error.ts";

const CHUNK_BYTES = 1 << 20;

type Chunks = AsyncIterable<Buffer>;

const ARCHIVES: Record<string, string> = { "504b0304": "a zip or xlsx file", "377abcaf": "a 7z archive" };

export function displayName(path: string): string {
  return path === "-" ? "standard input" : path;
}

/**
 * Streams a file, or standard input for "-", as UTF-8 without a byte order mark. It undoes gzip, and UTF-16 that has
 * a mark. A chunk may end anywhere.
 */
export async function* readUtf8(path: string, progress?: Progress): AsyncGenerator<Buffer> {
  try {
    let [magic, chunks] = await peek(readRaw(path, progress));
    if (magic.startsWith("1f8b")) [magic, chunks] = await peek(gunzip(chunks));
    const archive = ARCHIVES[magic];
    if (archive) throw new Error(`this is ${archive}; unpack it or save it as text first`);
    if (magic.startsWith("fffe")) yield* transcode(chunks, "utf-16le");
    else if (magic.startsWith("feff")) yield* transcode(chunks, "utf-16be");
    else yield* dropLeading(chunks, magic.startsWith("efbbbf") ? 3 : 0);
  } catch (error) {
    throw new UnreadableInput(explain(error));
  }
}

/** The bytes stop making sense. Whoever counts the lines turns this into an InputError that says where. */
export class UnreadableInput extends Error {
  at(path: string, linesRead: number): InputError {
    return new InputError(displayName(path), linesRead > 0 ? linesRead + 1 : undefined, this.message);
  }
}

function explain(error: unknown): string {
  if (hasErrorCode(error, "ENOENT")) return "there is no such file";
  if (hasErrorCode(error, "EISDIR")) return "this is a directory, not a file";
  if (hasErrorCode(error, "EACCES")) return "you have no permission to read it";
  if (hasErrorCode(error, "Z_BUF_ERROR")) return "the gzip data is cut off; get the whole file";
  if (hasErrorCode(error, "Z_DATA_ERROR")) return "the gzip data is damaged; get the file again";
  if (hasErrorCode(error, "ERR_ENCODING_INVALID_ENCODED_DATA")) return "the UTF-16 text is damaged or cut off";
  return messageOf(error);
}

async function* readRaw(path: string, progress?: Progress): Chunks {
  let done = 0;
  if (path === "-") {
    for await (const chunk of process.stdin as Chunks) {
      progress?.((done += chunk.length), undefined);
      yield chunk;
    }
    return;
  }
  const file = await open(path);
  try {
    const stats = await file.stat();
    const total = stats.isFile() ? stats.size : undefined;
    // A directory of a million small files must not cost a megabyte each.
    const chunkBytes = Math.min(CHUNK_BYTES, Math.max(total ?? CHUNK_BYTES, 4096));
    for (;;) {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(chunkBytes), 0, chunkBytes, null);
      if (bytesRead === 0) return;
      progress?.((done += bytesRead), total);
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await file.close();
  }
}

/** The first four bytes in hex, and the whole stream again. */
async function peek(chunks: Chunks): Promise<[string, Chunks]> {
  const rest = chunks[Symbol.asyncIterator]();
  let head: Buffer = Buffer.alloc(0);
  while (head.length < 4) {
    const next = await rest.next();
    if (next.done) break;
    head = head.length === 0 ? next.value : Buffer.concat([head, next.value]);
  }
  async function* whole(): Chunks {
    try {
      yield head;
      yield* { [Symbol.asyncIterator]: () => rest };
    } finally {
      await rest.return?.();
    }
  }
  return [head.toString("hex", 0, 4), whole()];
}

function gunzip(chunks: Chunks): Chunks {
  // Errors reach the reader of the last stream, so the callback has nothing to add.
  return pipeline(chunks, createGunzip({ chunkSize: CHUNK_BYTES / 4 }), () => undefined);
}

async function* transcode(chunks: Chunks, encoding: string): Chunks {
  const decoder = new TextDecoder(encoding, { fatal: true });
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
  yield Buffer.from(decoder.decode());
}

async function* dropLeading(chunks: Chunks, count: number): Chunks {
  for await (const chunk of chunks) {
    yield chunk.subarray(count);
    count = 0;
  }
}
