// The gzip of range-gzip.ts, made straight from a range's records: no text, no checksum and no zlib.
import { viewOf } from "../hash-batch.ts";
import { codeOf, END_OF_BLOCK, packBits, PREAMBLE, TRAILER_BYTES } from "./range-gzip.ts";
import type { RangeRecords } from "./range-text.ts";

/** A piece is up to 25 bits above a 5-bit length. With the 7 that may be waiting, those fill one 32-bit store. */
const LENGTH_BITS = 5;
const LENGTH_MASK = (1 << LENGTH_BITS) - 1;

function pieceOf(bits: string): number {
  return (packBits(bits.padEnd(32, "0")).readInt32LE() << LENGTH_BITS) | bits.length;
}

function pieceOfText(text: string): number {
  return pieceOf(Array.from(Buffer.from(text), codeOf).join(""));
}

function joined(first: number, second: number): number {
  return first + (((second >> LENGTH_BITS) << (first & LENGTH_MASK)) << LENGTH_BITS) + (second & LENGTH_MASK);
}

const NIBBLES = Int32Array.from("0123456789ABCDEF", pieceOfText);
const BYTES = new Int32Array(1 << 8).map((_, byte) => joined(NIBBLES[byte >> 4] ?? 0, NIBBLES[byte & 15] ?? 0));
const PAIRS = new Int32Array(1 << 16).map((_, pair) => joined(BYTES[pair >> 8] ?? 0, BYTES[pair & 255] ?? 0));
/** What follows the CR of the line before: its LF, and the three digits that share a pair with the count's nibble. */
const LF = pieceOfText("\n");
const LINE_STARTS = new Int32Array(1 << 12).map((_, digits) =>
  joined(LF, joined(NIBBLES[digits >> 8] ?? 0, BYTES[digits & 255] ?? 0)),
);
const INLINE_ENDINGS = new Int32Array(16).map((_, count) => pieceOfText(`:${count}\r`));
const COLON = pieceOfText(":");
const CR = pieceOfText("\r");
const END = pieceOf(codeOf(END_OF_BLOCK));

const PREAMBLE_BYTES = packBits(PREAMBLE);
/** Of a count, last one first. */
const decimals = new Uint8Array(20);

let scratch = Buffer.alloc(0);
let scratchView = viewOf(scratch);

/** The next call overwrites the result. */
export function gzipToScratch(range: RangeRecords): Buffer {
  // No code is as long as the character that it stands for.
  const most = PREAMBLE_BYTES.length + range.textLength + 2 * TRAILER_BYTES;
  if (scratch.length < most) {
    scratch = Buffer.alloc(2 * most);
    scratchView = viewOf(scratch);
  }
  scratch.set(PREAMBLE_BYTES);
  const linesEnd = range.size === 0 ? PREAMBLE.length : writeLines(range, scratchView, PREAMBLE.length);
  const end = (write(scratchView, linesEnd, END) + 7) >> 3;
  scratch.writeUInt32LE(range.textCrc, end);
  scratch.writeUInt32LE(range.textLength, end + 4);
  return scratch.subarray(0, end + TRAILER_BYTES);
}

/** Positions are in bits. Returns the one after the last count. */
function writeLines({ body, stride, size }: RangeRecords, to: DataView, at: number): number {
  const from = viewOf(body);
  const recordsEnd = size * stride;
  let varintAt = recordsEnd;
  for (let record = 0; record < recordsEnd; record += stride) {
    const head = from.getUint16(record);
    const start = LINE_STARTS[head & 0xfff] ?? 0;
    at = write(to, at, record > 0 ? start : joined(NIBBLES[(head >> 8) & 15] ?? 0, BYTES[head & 255] ?? 0));

    // As write() does, but without reading back the byte that is not yet full.
    let waiting = to.getUint8(at >> 3);
    for (let i = 2; i < stride; i += 2) {
      const piece = PAIRS[from.getUint16(record + i)] ?? 0;
      const bits = waiting | ((piece >> LENGTH_BITS) << (at & 7));
      to.setInt32(at >> 3, bits, true);
      waiting = bits >> (((at & 7) + (piece & LENGTH_MASK)) & ~7);
      at += piece & LENGTH_MASK;
    }

    if (head >> 12 !== 0) {
      at = write(to, at, INLINE_ENDINGS[head >> 12] ?? 0);
      continue;
    }
    let count = 0;
    for (let scale = 1, byte = 128; byte >= 128; scale *= 128) {
      byte = from.getUint8(varintAt++);
      count += (byte & 127) * scale;
    }
    at = write(to, writeDecimal(to, write(to, at, COLON), count), CR);
  }
  return at - (CR & LENGTH_MASK);
}

function writeDecimal(to: DataView, at: number, value: number): number {
  let digits = 0;
  do {
    const tens = Math.floor(value / 10);
    decimals[digits++] = value - 10 * tens;
    value = tens;
  } while (value > 0);
  while (digits > 0) at = write(to, at, NIBBLES[decimals[--digits] ?? 0] ?? 0);
  return at;
}

/** Keeps the bits before `at`, and clears those after the piece to the end of its last byte, or further. */
function write(to: DataView, at: number, piece: number): number {
  const waiting = to.getUint8(at >> 3) & ((1 << (at & 7)) - 1);
  to.setInt32(at >> 3, waiting | ((piece >> LENGTH_BITS) << (at & 7)), true);
  return at + (piece & LENGTH_MASK);
}
