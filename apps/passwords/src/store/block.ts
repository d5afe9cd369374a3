// One range on disk. Numbers are little-endian.
//
//   u32  CRC-32 of the rest of the block, started from the prefix, so that a block in the wrong place fails too
//   u32  entries
//   u32  length of the range's text   } what gzip's trailer needs, so that it can be
//   u32  CRC-32 of the range's text   } written without making the text
//   a record per entry, sorted: the hash from its third byte on. The first nibble, which the prefix already gives,
//     holds a count of 1 to 15, or 0 for a larger one
//   the larger counts, in order, as varints. They come last so that records keep a fixed stride
import { crc32 } from "node:zlib";
import { type HashKind, suffixDigits } from "../hash-kinds.ts";
import { renderRange } from "./range-text.ts";

const HEADER_BYTES = 16;
const MAX_INLINE_COUNT = 15;

/** The leading bytes of a hash that its record leaves out. */
export const BYTES_IN_PREFIX = 2;

export function recordBytes(kind: HashKind): number {
  return kind.bytes - BYTES_IN_PREFIX;
}

export class Block {
  private constructor(
    private readonly kind: HashKind,
    private readonly bytes: Buffer,
  ) {}

  static empty(kind: HashKind): Block {
    return new Block(kind, Buffer.alloc(HEADER_BYTES));
  }

  /** Throws unless the bytes are what was written for this prefix. */
  static decode(kind: HashKind, prefix: number, bytes: Buffer): Block {
    if (bytes.length < HEADER_BYTES || bytes.readUInt32LE(0) !== crc32(bytes.subarray(4), prefix)) {
      throw new Error("a range fails its checksum");
    }
    return new Block(kind, bytes);
  }

  /** `records` holds a record for each count; their first nibbles are overwritten. */
  static encode(kind: HashKind, prefix: number, records: Buffer, counts: Float64Array): Buffer {
    const stride = recordBytes(kind);
    const varints: number[] = [];
    let textLength = counts.length * (suffixDigits(kind) + ":\r\n".length) - "\r\n".length;
    for (let i = 0; i < counts.length; i++) {
      const count = counts[i] ?? 0;
      const inline = count <= MAX_INLINE_COUNT ? count : 0;
      records[i * stride] = (inline << 4) | ((records[i * stride] ?? 0) & 0x0f);
      textLength += count < 10 ? 1 : String(count).length;
      if (inline === 0) appendVarint(varints, count);
    }

    const bytes = Buffer.allocUnsafe(HEADER_BYTES + records.length + varints.length);
    bytes.writeUInt32LE(counts.length, 4);
    bytes.writeUInt32LE(textLength, 8);
    bytes.set(records, HEADER_BYTES);
    bytes.set(varints, HEADER_BYTES + records.length);
    bytes.writeUInt32LE(crc32(new Block(kind, bytes).text()), 12);
    bytes.writeUInt32LE(crc32(bytes.subarray(4), prefix), 0);
    return bytes;
  }

  /** How many entries it has. */
  get size(): number {
    return this.bytes.readUInt32LE(4);
  }

  /** Depends on the content alone: both checksums and the length. */
  fingerprint(): string {
    return this.bytes.toString("base64url", 0, HEADER_BYTES);
  }

  /** Lines of SUFFIX:COUNT, with CRLF between them. */
  text(): Buffer {
    const body = this.bytes.subarray(HEADER_BYTES);
    return renderRange(body, recordBytes(this.kind), this.size, this.bytes.readUInt32LE(8));
  }

  entries(): { suffix: string; count: bigint }[] {
    const digits = suffixDigits(this.kind);
    const lines = this.size === 0 ? [] : this.text().toString("latin1").split("\r\n");
    return lines.map((line) => ({ suffix: line.slice(0, digits), count: BigInt(line.slice(digits + 1)) }));
  }
}

/** By division, since counts may pass the 32 bits of JavaScript's shifts. */
function appendVarint(bytes: number[], value: number): void {
  for (; value >= 128; value = Math.floor(value / 128)) bytes.push(128 + (value % 128));
  bytes.push(value);
}
