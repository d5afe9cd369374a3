import { type FileHandle, open } from "node:fs/promises";
import { InputError } from "@hexad/input";
import type { HashBatch } from "../hash-batch.ts";
import { type HashKind, PREFIX_COUNT } from "../hash-kinds.ts";
import { Block, BYTES_IN_PREFIX, recordBytes } from "./block.ts";
import { encodeFooter, INDEX_ENTRY_BYTES } from "./pack-layout.ts";

/** Fifty times the size of a range in the full corpus. */
export const MAX_RANGE_ENTRIES = 100_000;

const WRITE_BYTES = 1 << 20;

export interface PackTotals {
  hashes: number;
  prefixes: number;
  bytes: number;
}

/** Writes sorted hashes as a pack, holding one range in memory at a time. */
export class PackWriter {
  /** Hashes that came more than once. Each keeps its largest count. */
  duplicates = 0;

  private readonly totals: PackTotals = { hashes: 0, prefixes: 0, bytes: 0 };
  private readonly index = Buffer.allocUnsafe(PREFIX_COUNT * INDEX_ENTRY_BYTES);
  private readonly stride: number;
  private readonly records: Buffer;
  private readonly counts = new Float64Array(MAX_RANGE_ENTRIES);
  private prefix = -1;
  private entries = 0;
  private unwritten: Buffer[] = [];
  private written = 0;

  private constructor(
    readonly kind: HashKind,
    private readonly file: FileHandle,
  ) {
    this.stride = recordBytes(kind);
    this.records = Buffer.allocUnsafe(MAX_RANGE_ENTRIES * this.stride);
  }

  static async create(path: string, kind: HashKind): Promise<PackWriter> {
    return new PackWriter(kind, await open(path, "wx"));
  }

  async add(batch: HashBatch): Promise<void> {
    this.collect(batch);
    if (this.totals.bytes - this.written >= WRITE_BYTES) await this.flush();
  }

  /** Resolves once the whole pack is on the disk. */
  async finish(): Promise<PackTotals> {
    this.endRange();
    const index = this.index.subarray(0, this.totals.prefixes * INDEX_ENTRY_BYTES);
    this.queue(index);
    this.queue(encodeFooter(this.kind, index));
    await this.flush();
    await this.file.sync();
    return this.totals;
  }

  close(): Promise<void> {
    return this.file.close();
  }

  private collect({ hashes, counts, lines, size, file }: HashBatch): void {
    const { stride, records, kind } = this;
    const from = new DataView(hashes.buffer, hashes.byteOffset, hashes.length);
    const to = new DataView(records.buffer, records.byteOffset, records.length);
    for (let i = 0; i < size; i++) {
      const prefix = from.getUint32(i * kind.bytes) >>> 12;
      const record = i * kind.bytes + BYTES_IN_PREFIX;
      const count = counts[i] ?? 0;

      let order = prefix - this.prefix;
      const last = (this.entries - 1) * stride;
      for (let at = 0; order === 0 && at < stride; at += 2)
        order = from.getUint16(record + at) - to.getUint16(last + at);
      if (order < 0)
        throw new InputError(file, lines[i], "the hashes are not in order; sort them with: LC_ALL=C sort -f");
      if (order === 0) {
        this.duplicates++;
        this.counts[this.entries - 1] = Math.max(count, this.counts[this.entries - 1] ?? 0);
        continue;
      }

      if (prefix !== this.prefix) {
        this.endRange();
        this.prefix = prefix;
      } else if (this.entries === MAX_RANGE_ENTRIES) {
        throw new InputError(file, lines[i], `more than ${MAX_RANGE_ENTRIES} hashes share their first five digits`);
      }
      for (let at = 0, next = this.entries * stride; at < stride; at += 2)
        to.setUint16(next + at, from.getUint16(record + at));
      this.counts[this.entries++] = count;
    }
  }

  private endRange(): void {
    const { entries, prefix, totals } = this;
    if (entries === 0) return;
    const block = Block.encode(
      this.kind,
      prefix,
      this.records.subarray(0, entries * this.stride),
      this.counts.subarray(0, entries),
    );
    this.index.writeUInt32LE(prefix, totals.prefixes * INDEX_ENTRY_BYTES);
    this.index.writeUInt32LE(block.length, totals.prefixes * INDEX_ENTRY_BYTES + 4);
    this.queue(block);
    totals.prefixes++;
    totals.hashes += entries;
    this.entries = 0;
  }

  private queue(bytes: Buffer): void {
    this.unwritten.push(bytes);
    this.totals.bytes += bytes.length;
  }

  private async flush(): Promise<void> {
    const bytes = Buffer.concat(this.unwritten);
    this.unwritten = [];
    this.written = this.totals.bytes;
    // Unlike write, this goes on after a short write, so a full disk is an error.
    await this.file.appendFile(bytes);
  }
}
