import { isUtf8 } from "node:buffer";
import { InputError, type Progress } from "./input-error.ts";
import { displayName, readUtf8, UnreadableInput } from "./source.ts";

const LF = 0x0a;
const NEWLINE = Buffer.from("\n");

/** Whole lines, each ending in LF. */
export type LineBlock = Buffer;

interface LineOptions {
  maxLineBytes: number;
  progress?: Progress;
}

/**
 * Streams a file in blocks of whole lines, for parsers that work on bytes. The parser counts the lines as it goes,
 * which costs it nothing, and `linesRead` gives its count for errors.
 */
export async function* readLineBlocks(
  path: string,
  { maxLineBytes, progress }: LineOptions,
  linesRead: () => number,
): AsyncGenerator<LineBlock> {
  let partial: Buffer = Buffer.alloc(0);
  try {
    for await (const chunk of readUtf8(path, progress)) {
      const first = chunk.indexOf(LF) + 1;
      if (first === 0 && linesRead() === 0 && /\r[^\r]/.test(chunk.toString("latin1"))) {
        throw new InputError(displayName(path), 1, "the lines end in CR alone; save the file with LF or CRLF");
      }
      const last = chunk.lastIndexOf(LF) + 1;
      if (first > 0) {
        yield Buffer.concat([partial, chunk.subarray(0, first)]);
        if (last > first) yield chunk.subarray(first, last);
      }
      partial = first > 0 ? chunk.subarray(last) : Buffer.concat([partial, chunk]);
      if (partial.length > maxLineBytes) throw lineTooLong(path, linesRead() + 1, maxLineBytes);
    }
  } catch (error) {
    throw error instanceof UnreadableInput ? error.at(path, linesRead()) : error;
  }
  if (partial.length > 0) yield Buffer.concat([partial, NEWLINE]);
}

/** Streams a file's lines without their line ends, some at a time. `first` is the number of the first of them. */
export async function* readLines(
  path: string,
  options: LineOptions,
): AsyncGenerator<{ first: number; lines: string[] }> {
  let linesRead = 0;
  for await (const block of readLineBlocks(path, options, () => linesRead)) {
    if (!isUtf8(block)) {
      const offset = block
        .toString("latin1")
        .split("\n")
        .findIndex((line) => !isUtf8(Buffer.from(line, "latin1")));
      throw new InputError(displayName(path), linesRead + offset + 1, "the text is not UTF-8; save the file as UTF-8");
    }
    const lines = block.toString().split(/\r?\n/).slice(0, -1);
    const long = lines.findIndex((line) => line.length > options.maxLineBytes);
    if (long >= 0) throw lineTooLong(path, linesRead + long + 1, options.maxLineBytes);
    const first = linesRead + 1;
    linesRead += lines.length;
    yield { first, lines };
  }
}

/** Reads a whole file of at most `maxBytes`. */
export async function readText(path: string, maxBytes: number): Promise<string> {
  const parts: string[] = [];
  let size = 0;
  for await (const { lines } of readLines(path, { maxLineBytes: maxBytes })) {
    const part = lines.join("\n");
    size += Buffer.byteLength(part) + 1;
    if (size > maxBytes)
      throw new InputError(displayName(path), undefined, `it is over ${maxBytes >> 20} MiB; split it`);
    parts.push(part);
  }
  return parts.join("\n");
}

function lineTooLong(path: string, line: number, maxLineBytes: number): InputError {
  const problem = `the line is over ${maxLineBytes.toLocaleString("en")} bytes long`;
  return new InputError(displayName(path), line, problem);
}
