import { InputError, type LineBlock } from "@hexad/input";
import type { HashBatch } from "../hash-batch.ts";
import { HASH_KINDS, type HashKind, PREFIX_DIGITS } from "../hash-kinds.ts";

const [TAB, LF, CR, SPACE, COMMA, ZERO, COLON] = [0x09, 0x0a, 0x0d, 0x20, 0x2c, 0x30, 0x3a];

/** The largest number of digits that a double always holds exactly. */
const MAX_COUNT = 999_999_999_999_999;

const HEX_DIGIT = new Int8Array(256).map((_, byte) => {
  const value = parseInt(String.fromCharCode(byte), 16);
  return Number.isNaN(value) ? -1 : value;
});

/** The byte that two characters spell in hex, or a negative number. */
const HEX_PAIR = new Int16Array(1 << 16).map(
  (_, pair) => ((HEX_DIGIT[pair >> 8] ?? -1) << 4) | (HEX_DIGIT[pair & 255] ?? -1),
);

/** A file to parse. One that is named after a prefix may hold suffixes alone. */
export interface HashFile {
  name: string;
  prefix?: number;
}

/**
 * Parses lines of HASH:COUNT, or of SUFFIX:COUNT in a range file, from one or more files of one hash type. It works on
 * bytes and makes no strings. It does not care about order.
 */
export class HashParser {
  /** Lines of the present file. */
  linesRead = 0;

  private kind?: HashKind;
  private file: HashFile = { name: "" };
  /** How many digits the file's lines leave out; known from its first line. */
  private omitted?: number;
  private hashes = Buffer.alloc(0);
  private counts = new Float64Array(0);
  private lines = new Float64Array(0);

  startFile(file: HashFile): void {
    this.file = file;
    this.linesRead = 0;
    this.omitted = undefined;
  }

  parse(block: LineBlock): HashBatch | undefined {
    this.makeRoom(block.length);
    const text = new DataView(block.buffer, block.byteOffset, block.length);
    let size = 0;
    for (let at = 0; at < block.length; at++) {
      this.linesRead++;
      at = skipBlanks(text, at);
      if (text.getUint8(at) === LF) continue;
      at = this.parseCount(text, this.parseHash(text, at, size), size);
      // A count of 0 is padding.
      if (this.counts[size] !== 0) this.lines[size++] = this.linesRead;
    }
    const { kind, hashes, counts, lines } = this;
    return kind && size > 0 ? { kind, size, hashes, counts, lines, file: this.file.name } : undefined;
  }

  /** Returns the position after the colon. */
  private parseHash(text: DataView, start: number, entry: number): number {
    if (this.omitted === undefined) this.learnForm(text, start);
    const { hashes, omitted = 0 } = this;
    const bytes = this.kind?.bytes ?? 0;
    const colon = start + 2 * bytes - omitted;
    if (colon >= text.byteLength || text.getUint8(colon) !== COLON) throw this.badHash(text, start);

    let to = entry * bytes;
    let at = start;
    let check = 0;
    if (omitted > 0) {
      check = HEX_DIGIT[text.getUint8(at++)] ?? -1;
      hashes.writeUIntBE(((this.file.prefix ?? 0) << 4) | (check & 15), to, 3);
      to += 3;
    }
    for (; at < colon; at += 2) {
      const byte = HEX_PAIR[text.getUint16(at)] ?? -1;
      check |= byte;
      hashes[to++] = byte;
    }
    if (check < 0) throw this.badHash(text, start);
    return colon + 1;
  }

  /** Returns the position of the LF. */
  private parseCount(text: DataView, start: number, entry: number): number {
    let count = 0;
    let at = start;
    // The digits since the start or the last comma. Commas count only between groups of three, as in 1,352.
    let run = 0;
    let grouped = false;
    for (; ; at++) {
      const byte = text.getUint8(at);
      if (byte >= ZERO && byte <= ZERO + 9) {
        count = 10 * count + (byte - ZERO);
        run++;
      } else if (byte === COMMA && (grouped ? run === 3 : run > 0 && run <= 3)) {
        grouped = true;
        run = 0;
      } else {
        break;
      }
    }
    at = skipBlanks(text, at);
    if (text.getUint8(skipBlanks(text, start)) === LF) throw this.fail("the count is missing; is the file cut off?");
    if (text.getUint8(at) !== LF || (grouped ? run !== 3 : run === 0))
      throw this.fail("the count is not a whole number");
    if (count > MAX_COUNT) throw this.fail("the count has more than 15 digits");
    this.counts[entry] = count;
    return at;
  }

  private learnForm(text: DataView, start: number): void {
    const digits = hexRun(text, start);
    const form = formOf(digits);
    if (form === undefined || (this.kind ?? form.kind) !== form.kind) throw this.badHash(text, start);
    if (form.omitted > 0 && this.file.prefix === undefined) {
      throw this.fail("this is a range without its prefix; name the file after that, as in 5BAA6.txt");
    }
    this.kind = form.kind;
    this.omitted = form.omitted;
  }

  private badHash(text: DataView, start: number): InputError {
    const digits = hexRun(text, start);
    const next = text.getUint8(start + digits);
    const found = formOf(digits)?.kind;
    if (this.kind && found && found !== this.kind && next === COLON) {
      return this.fail(`${found.title} and ${this.kind.title} hashes are mixed; import each type from its own input`);
    }
    if (this.kind === undefined || this.omitted === undefined) {
      return this.fail("expected HASH:COUNT, with a hash of 40 hex digits (SHA-1) or 32 (NTLM)");
    }
    const expected = `expected ${2 * this.kind.bytes - this.omitted} hex digits, a colon and a count`;
    return this.fail(next === LF || next === CR ? `${expected}; is the file cut off?` : expected);
  }

  private fail(problem: string): InputError {
    return new InputError(this.file.name, this.linesRead, problem);
  }

  private makeRoom(blockBytes: number): void {
    const shortestLine = 30;
    const entries = Math.ceil(blockBytes / shortestLine) + 1;
    if (entries <= this.counts.length) return;
    this.hashes = Buffer.allocUnsafe(entries * Math.max(...HASH_KINDS.map(({ bytes }) => bytes)));
    this.counts = new Float64Array(entries);
    this.lines = new Float64Array(entries);
  }
}

function formOf(digits: number): { kind: HashKind; omitted: number } | undefined {
  const forms = HASH_KINDS.flatMap((kind) => [0, PREFIX_DIGITS].map((omitted) => ({ kind, omitted })));
  return forms.find(({ kind, omitted }) => 2 * kind.bytes - omitted === digits);
}

function hexRun(text: DataView, start: number): number {
  let at = start;
  while ((HEX_DIGIT[text.getUint8(at)] ?? -1) >= 0) at++;
  return at - start;
}

/** Passes byte order marks too: the official downloader writes one before each prefix. It stops at the LF. */
function skipBlanks(text: DataView, start: number): number {
  for (let at = start; ;) {
    const byte = text.getUint8(at);
    if (byte === SPACE || byte === CR || byte === TAB) at++;
    else if (byte === 0xef && text.getUint8(at + 1) === 0xbb && text.getUint8(at + 2) === 0xbf) at += 3;
    else return at;
  }
}
