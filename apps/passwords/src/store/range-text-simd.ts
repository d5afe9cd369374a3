// The text of range-text.ts, made 32 digits at a time by WebAssembly's vector instructions.
import { renderRange, type TextSource } from "./range-text.ts";
import { programsByStride, readVarint, RECORDS_AT } from "./record-program.ts";
import {
  advance,
  ascii,
  type Code,
  doWhile,
  FunctionBuilder,
  i8x16,
  i16x8,
  i32,
  i64,
  ifElse,
  type Program,
  v128,
} from "./wasm-assembler.ts";

// Where the tables are.
const HEX_DIGITS_AT = 0;
const LOW_NIBBLES_AT = 16;
/** For each count that fits a nibble, 8 bytes: ":COUNT\r", and its length in the last one. */
const ENDINGS_AT = 32;
/** For each byte, its two digits. */
const HEX_OF_BYTE_AT = ENDINGS_AT + 16 * 8;

const VECTOR_BYTES = 16;

const ONE = i32.const(1);
const TEN = i64.const(10);

/** Writes "\nSUFFIX:COUNT\r" for each record. */
function assemble(stride: number): Program | undefined {
  const builder = new FunctionBuilder();
  const [recordsEnd, at] = [builder.parameter(), builder.parameter()];
  const [record, varint] = [builder.local("i32"), builder.local("i32")];
  const [ending, digitAt] = [builder.local("i32"), builder.local("i32")];
  const [count, power, tens] = [builder.local("i64"), builder.local("i64"), builder.local("i64")];
  const [hexDigits, lowNibbles] = [builder.local("v128"), builder.local("v128")];
  const [bytes, high, low] = [builder.local("v128"), builder.local("v128"), builder.local("v128")];

  const digitsOf = (nibbles: Code) => i8x16.swizzle(hexDigits.get, v128.and(nibbles, lowNibbles.get));
  const interleavedFrom = (first: number) => {
    const lanes = Array.from({ length: VECTOR_BYTES }, (_, i) => first + (i >> 1) + (i & 1) * VECTOR_BYTES);
    return i8x16.shuffle(high.get, low.get, lanes);
  };
  const writeByte = (i: number) =>
    i32.store(at.get, 2 * i, i32.load(i32.shl(i32.load8_u(record.get, i), ONE), HEX_OF_BYTE_AT));

  // A record shorter than a vector gives digits too many, which the rest of its line and the next one replace.
  const writeSuffix = [
    bytes.set(v128.load(record.get, 0)),
    high.set(digitsOf(i16x8.shr_u(bytes.get, i32.const(4)))),
    low.set(digitsOf(bytes.get)),
    v128.store(at.get, 0, interleavedFrom(0)),
    v128.store(at.get, VECTOR_BYTES, interleavedFrom(VECTOR_BYTES / 2)),
    Array.from({ length: stride - VECTOR_BYTES }, (_, i) => writeByte(VECTOR_BYTES + i)),
    // Over the digit of the count's nibble.
    i32.store8(at.get, 0, ascii("\n")),
    advance(at, i32.const(2 * stride)),
  ];

  const writeInlineCount = [
    i64.store(at.get, 0, i64.load(ending.get, ENDINGS_AT)),
    advance(at, i32.load8_u(ending.get, ENDINGS_AT + 7)),
  ];

  // Moves to the last digit's place, and writes backwards from there.
  const writeCount = [
    i32.store8(at.get, 0, ascii(":")),
    power.set(i64.const(1)),
    doWhile([advance(at, ONE), power.set(i64.mul(power.get, TEN))], i64.le_u(power.get, count.get)),
    digitAt.set(at.get),
    doWhile(
      [
        tens.set(i64.div_u(count.get, TEN)),
        i32.store8(digitAt.get, 0, i32.add(ascii("0"), i32.wrap_i64(i64.sub(count.get, i64.mul(tens.get, TEN))))),
        digitAt.set(i32.sub(digitAt.get, ONE)),
        count.set(tens.get),
      ],
      i64.ne(count.get, i64.const(0)),
    ),
    i32.store8(at.get, 1, ascii("\r")),
    advance(at, i32.const(2)),
  ];

  return builder.instantiate([
    hexDigits.set(v128.load(i32.const(0), HEX_DIGITS_AT)),
    lowNibbles.set(v128.load(i32.const(0), LOW_NIBBLES_AT)),
    record.set(i32.const(RECORDS_AT)),
    varint.set(recordsEnd.get),
    doWhile(
      [
        writeSuffix,
        ending.set(i32.shl(i32.shr_u(i32.load8_u(record.get, 0), i32.const(4)), i32.const(3))),
        ifElse(ending.get, writeInlineCount, [readVarint(builder, varint, count), writeCount]),
        advance(record, i32.const(stride)),
      ],
      i32.lt_u(record.get, recordsEnd.get),
    ),
    at.get,
  ]);
}

function writeTables(memory: Buffer): void {
  memory.write("0123456789ABCDEF", HEX_DIGITS_AT);
  memory.fill(0x0f, LOW_NIBBLES_AT, LOW_NIBBLES_AT + VECTOR_BYTES);
  for (let count = 1; count < 16; count++) {
    memory[ENDINGS_AT + 8 * count + 7] = memory.write(`:${count}\r`, ENDINGS_AT + 8 * count);
  }
  const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  memory.write(everyByte.toString("hex").toUpperCase(), HEX_OF_BYTE_AT);
}

export const textProgram = programsByStride(assemble, writeTables);

/** The next call overwrites the result. */
export function renderToScratch(range: TextSource): Buffer {
  const program = textProgram(range.stride);
  if (program === undefined || range.size === 0) return renderRange(range);
  const start = program.load(range);
  const end = program.run(range, start);
  if (end - start !== range.textLength + 2) throw new Error("a range's text does not have its stored length");
  // Less the LF before the first line, and the CR after the last.
  return program.memory.subarray(start + 1, end - 1);
}
