import { type LineBlock, Rejections } from "@hexad/input";
import type { HashBatch } from "../hash-batch.ts";
import { type HashKind, PREFIX_DIGITS, prefixText, SHA1 } from "../hash-kinds.ts";
import { type LineForm, mostHashesIn, parseLine } from "./hash-line.ts";
import { type Run, UsualLines } from "./usual-lines-simd.ts";

const LF = 0x0a;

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
    let usual: UsualLines | undefined;
    for (let at = 0; at < block.length;) {
      if (this.form) usual ??= UsualLines.of(this.form)?.load(block, this.file.prefix ?? 0);
      if (usual) at = this.take(usual.readFrom(at));
      if (at === block.length) break;
      const end = block.indexOf(LF, at);
      this.parseOther(block.toString("utf8", at, end));
      at = end + 1;
    }
    const { kind, size, hashes, counts } = this;
    return kind && size > 0 ? { kind, size, hashes, counts } : undefined;
  }

  /** Returns where the run ends. */
  private take({ kind, size, hashes, counts, end }: Run): number {
    this.hashes.set(hashes, this.size * kind.bytes);
    this.counts.set(counts, this.size);
    this.size += size;
    this.linesRead += size;
    this.tally.accepted += size;
    return end;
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
    const entries = mostHashesIn(blockBytes);
    if (entries <= this.counts.length) return;
    this.hashes = Buffer.allocUnsafe(2 * entries * SHA1.bytes);
    this.counts = new Float64Array(2 * entries);
  }
}
