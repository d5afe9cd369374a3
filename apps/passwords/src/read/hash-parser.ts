import { type LineBlock, Rejections } from "@hexad/input";
import { type HashBatch, viewOf } from "../hash-batch.ts";
import { type HashKind, PREFIX_DIGITS, prefixText, SHA1 } from "../hash-kinds.ts";
import { type LineForm, parseLine } from "./hash-line.ts";

const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;
const ZERO = 0x30;
const COLON = 0x3a;

const SHORTEST_LINE = 28;

const HEX_DIGIT = new Int8Array(256).map((_, byte) => {
  const value = parseInt(String.fromCharCode(byte), 16);
  return Number.isNaN(value) ? -1 : value;
});

/** The byte that two characters spell in hex, or a negative number. The first character is the index's low byte. */
const HEX_PAIR = new Int16Array(1 << 16).map(
  (_, pair) => ((HEX_DIGIT[pair & 255] ?? -1) << 4) | (HEX_DIGIT[pair >> 8] ?? -1),
);

/** A file to parse. One that is named after a prefix may hold suffixes alone. */
export interface HashFile {
  name: string;
  prefix?: number;
}

/** What has been read, over all files. */
export class HashTally {
  /** Lines with a hash, those with a count of 0 among them. */
  accepted = 0;
  zeros = 0;

  constructor(readonly rejections = new Rejections()) {}
}

/**
 * Parses lines of HASH:COUNT, or of SUFFIX:COUNT in a range file, from one or more files of one hash type. It does not
 * care about order. Lines as the downloaders write them are parsed as bytes, and only the others become strings.
 */
export class HashParser {
  /** Lines of the present file. */
  linesRead = 0;

  private file: HashFile = { name: "" };
  /** Known from the file's first line. */
  private form?: LineForm;
  private hashes = Buffer.alloc(0);
  private counts = new Float64Array(0);
  private size = 0;

  constructor(
    private readonly tally: HashTally,
    private kind?: HashKind,
  ) {}

  startFile(file: HashFile, form?: LineForm): void {
    this.file = file;
    this.linesRead = 0;
    this.form = form;
  }

  parse(block: LineBlock): HashBatch | undefined {
    this.makeRoom(block.length);
    this.size = 0;
    const [text, out] = [viewOf(block), viewOf(this.hashes)];
    for (let at = 0; at < block.length;) {
      if (this.form) at = this.parseUsual(text, at, out, this.form);
      if (at === block.length) break;
      const end = block.indexOf(LF, at);
      this.parseOther(block.toString("utf8", at, end));
      at = end + 1;
    }
    const { kind, size, hashes, counts } = this;
    return kind && size > 0 ? { kind, size, hashes, counts } : undefined;
  }

  /** Goes on until the end or a line of another shape, and returns where that is. */
  private parseUsual(text: DataView, start: number, out: DataView, { kind, omitted, counted }: LineForm): number {
    const { counts } = this;
    // A bundler turns constants into variables, which are slow to read in a loop.
    const pairs = HEX_PAIR;
    const { bytes } = kind;
    const digits = 2 * bytes - omitted;
    const lastStart = text.byteLength - digits;
    const prefix = this.file.prefix ?? 0;
    let size = this.size;
    let line = start;
    while (line < lastStart) {
      let at = line;
      let to = size * bytes;
      let check = 0;
      if (omitted > 0) {
        const digit = HEX_DIGIT[text.getUint8(at)] ?? -1;
        const byte = pairs[text.getUint16(at + 1, true)] ?? -1;
        out.setInt32(to, (prefix << 12) | (digit << 8) | byte);
        check = digit | byte;
        at += 3;
        to += 4;
      }
      for (const end = line + digits; at < end; at += 8, to += 4) {
        const front = text.getInt32(at, true);
        const back = text.getInt32(at + 4, true);
        const a = pairs[front & 0xffff] ?? -1;
        const b = pairs[front >>> 16] ?? -1;
        const c = pairs[back & 0xffff] ?? -1;
        const d = pairs[back >>> 16] ?? -1;
        check |= a | b | c | d;
        out.setInt32(to, a | (b << 8) | (c << 16) | (d << 24), true);
      }
      if (check < 0) break;

      let count = 1;
      let next = text.getUint8(at);
      if (counted) {
        if (next !== COLON) break;
        // Nine digits stay within 32 bits.
        const limit = at + 9;
        count = 0;
        for (next = text.getUint8(++at); next >= ZERO && next <= ZERO + 9 && at <= limit; next = text.getUint8(++at)) {
          count = (10 * count + next - ZERO) | 0;
        }
      }
      while (next === CR || next === SPACE) next = text.getUint8(++at);
      if (next !== LF || count === 0) break;
      counts[size++] = count;
      line = at + 1;
    }
    this.linesRead += size - this.size;
    this.tally.accepted += size - this.size;
    this.size = size;
    return line;
  }

  private parseOther(line: string): void {
    const { file, tally } = this;
    this.linesRead++;
    const parsed = parseLine(line, { form: this.form, kind: this.kind, inRangeFile: file.prefix !== undefined });
    if (parsed === undefined) return;
    if ("problem" in parsed) {
      tally.rejections.reject(file.name, this.linesRead, parsed.problem);
      return;
    }
    const { form, hex, count } = parsed;
    this.form = form;
    this.kind = form.kind;
    tally.accepted++;
    // A count of 0 is padding.
    if (count === 0) {
      tally.zeros++;
      return;
    }
    const start = form.omitted === PREFIX_DIGITS ? prefixText(file.prefix ?? 0) : "";
    this.hashes.write(start + hex, this.size * form.kind.bytes, "hex");
    this.counts[this.size++] = count;
  }

  private makeRoom(blockBytes: number): void {
    const entries = Math.ceil(blockBytes / SHORTEST_LINE) + 1;
    if (entries <= this.counts.length) return;
    this.hashes = Buffer.allocUnsafe(2 * entries * SHA1.bytes);
    this.counts = new Float64Array(2 * entries);
  }
}
