// The gzip of range-gzip.ts, made by WebAssembly straight from a range's records: no text, no checksum and no zlib.
import { constants, gzipSync } from "node:zlib";
import { codeOf, END_OF_BLOCK, gzipText, packBits, PREAMBLE, TRAILER_BYTES } from "./range-gzip.ts";
import { type RangeRecords, renderRange } from "./range-text.ts";
import { programsByStride, readVarint, RECORDS_AT } from "./record-program.ts";
import { advance, type Code, doWhile, FunctionBuilder, i32, i64, ifElse, type Program } from "./wasm-assembler.ts";

// An entry of these tables stands for some text: 4 bytes of its codes, and then how many bits those are.
const ENTRY_SHIFT = 3;
const DIGITS_AT = 0;
const BYTES_AT = DIGITS_AT + (16 << ENTRY_SHIFT);
/** All that follows the suffix, for each count that fits a nibble. For 0 it is the colon. */
const ENDINGS_AT = BYTES_AT + (256 << ENTRY_SHIFT);
const LINE_BREAK_AT = ENDINGS_AT + (16 << ENTRY_SHIFT);

/** A byte's codes take up to 10 bits, and up to 7 of the 64 are left from the last flush. */
const BYTES_PER_FLUSH = 5;

const bitsOf = (text: string) => Array.from(Buffer.from(text), codeOf).join("");
const PREAMBLE_BYTES = packBits(PREAMBLE);
const LINE_BREAK_BITS = bitsOf("\r\n").length;
const END_CODE = codeOf(END_OF_BLOCK);
const END_BITS = packBits(END_CODE).readUInt8();
const EMPTY = gzipText(Buffer.alloc(0));

function writeTables(memory: Buffer): void {
  const write = (table: number, index: number, text: string) => {
    const [at, bits] = [table + (index << ENTRY_SHIFT), bitsOf(text)];
    memory.set(packBits(bits), at);
    memory[at + 4] = bits.length;
  };
  const digit = (nibble: number) => nibble.toString(16).toUpperCase();
  for (let nibble = 0; nibble < 16; nibble++) {
    write(DIGITS_AT, nibble, digit(nibble));
    write(ENDINGS_AT, nibble, nibble === 0 ? ":" : `:${nibble}\r\n`);
  }
  for (let byte = 0; byte < 256; byte++) write(BYTES_AT, byte, digit(byte >> 4) + digit(byte & 15));
  write(LINE_BREAK_AT, 0, "\r\n");
}

/** Writes the codes of "SUFFIX:COUNT\r\n" for each record. Where it starts and ends is counted in bits. */
function assemble(stride: number): Program | undefined {
  const builder = new FunctionBuilder();
  const [recordsEnd, startBit] = [builder.parameter(), builder.parameter()];
  const [record, varint, at] = [builder.local("i32"), builder.local("i32"), builder.local("i32")];
  const [entry, inlineCount] = [builder.local("i32"), builder.local("i32")];
  const [waiting, waitingBits] = [builder.local("i64"), builder.local("i64")];
  const [count, power, digit] = [builder.local("i64"), builder.local("i64"), builder.local("i64")];
  const [ONE, TEN, THREE] = [i64.const(1), i64.const(10), i32.const(3)];

  const put = (table: number, index: Code) => [
    entry.set(i32.shl(index, i32.const(ENTRY_SHIFT))),
    waiting.set(i64.or(waiting.get, i64.shl(i64.load32_u(entry.get, table), waitingBits.get))),
    waitingBits.set(i64.add(waitingBits.get, i64.load8_u(entry.get, table + 4))),
  ];

  // Stores all that is waiting, and keeps the byte that is not yet full.
  const flush = [
    i64.store(at.get, 0, waiting.get),
    advance(at, i32.shr_u(i32.wrap_i64(waitingBits.get), THREE)),
    waiting.set(i64.shr_u(waiting.get, i64.and(waitingBits.get, i64.const(~7)))),
    waitingBits.set(i64.and(waitingBits.get, i64.const(7))),
  ];

  const writeSuffix = Array.from({ length: stride }, (_, i) => {
    const byte = i32.load8_u(record.get, i);
    return [
      i === 0 ? put(DIGITS_AT, i32.and(byte, i32.const(15))) : put(BYTES_AT, byte),
      (i + 1) % BYTES_PER_FLUSH === 0 || i + 1 === stride ? flush : [],
    ];
  });

  const writeCount = [
    power.set(ONE),
    doWhile(power.set(i64.mul(power.get, TEN)), i64.le_u(power.get, count.get)),
    doWhile(
      [
        power.set(i64.div_u(power.get, TEN)),
        digit.set(i64.div_u(count.get, power.get)),
        count.set(i64.sub(count.get, i64.mul(digit.get, power.get))),
        put(DIGITS_AT, i32.wrap_i64(digit.get)),
        flush,
      ],
      i64.ne(power.get, ONE),
    ),
    put(LINE_BREAK_AT, i32.const(0)),
  ];

  return builder.instantiate([
    record.set(i32.const(RECORDS_AT)),
    varint.set(recordsEnd.get),
    at.set(i32.shr_u(startBit.get, THREE)),
    waiting.set(i64.load8_u(at.get, 0)),
    waitingBits.set(i64.extend_i32_u(i32.and(startBit.get, i32.const(7)))),
    doWhile(
      [
        writeSuffix,
        inlineCount.set(i32.shr_u(i32.load8_u(record.get, 0), i32.const(4))),
        put(ENDINGS_AT, inlineCount.get),
        ifElse(inlineCount.get, [], [readVarint(builder, varint, count), writeCount]),
        flush,
        advance(record, i32.const(stride)),
      ],
      i32.lt_u(record.get, recordsEnd.get),
    ),
    i32.add(i32.shl(at.get, THREE), i32.wrap_i64(waitingBits.get)),
  ]);
}

const gzipProgram = programsByStride(assemble, writeTables);

/** The next call overwrites the result. */
export function gzipToScratch(range: RangeRecords): Buffer {
  if (range.size === 0) return EMPTY;
  const program = gzipProgram(range.stride);
  if (program === undefined) return gzipSync(renderRange(range), { strategy: constants.Z_HUFFMAN_ONLY });
  // The room for the text is enough, since no code is as long as its character.
  const start = program.load(range);
  const { memory } = program;
  memory.set(PREAMBLE_BYTES, start);
  // The end of the block takes the place of the last line break.
  const lastBit = program.run(range, 8 * start + PREAMBLE.length) - LINE_BREAK_BITS;
  const [lastByte, kept] = [lastBit >> 3, lastBit & 7];
  memory.writeUInt16LE((memory.readUInt8(lastByte) & ((1 << kept) - 1)) | (END_BITS << kept), lastByte);
  const end = (lastBit + END_CODE.length + 7) >> 3;
  memory.writeUInt32LE(range.textCrc, end);
  memory.writeUInt32LE(range.textLength, end + 4);
  return memory.subarray(start, end + TRAILER_BYTES);
}
