// zlib's CRC-32, several times faster than Node 20 has it.
//
// A CRC is what is left of a message after dividing it by a polynomial, so adding a multiple of that polynomial
// changes nothing. x^300 + x^155 + x^117 + x^89 + 1 is one (Sam Russell's "Chorba"), also with x^32 for x. Hence a
// 32-bit word can be dropped from the front if it is XORed into the words 145, 183, 211 and 300 places further on.
// That folds all but the last 300 words away, and zlib does those.
import { crc32 } from "node:zlib";
import { type Code, doWhile, FunctionBuilder, i32, PAGE_BYTES, type Program, v128 } from "./wasm-assembler.ts";

const WORD_BYTES = 4;
const VECTOR_BYTES = 16;
const DISTANCES = [145, 183, 211, 300].map((words) => words * WORD_BYTES);
const REACH = Math.max(...DISTANCES);

// The memory holds zeros for the first words to look back on, then the message, then what is left of it.
const MESSAGE_AT = REACH;
const MEMORY_PAGES = 4;

/** zlib is as fast for fewer bytes, and more are rare. */
const LEAST_BYTES = 2 * REACH;
const MOST_BYTES = MEMORY_PAGES * PAGE_BYTES - 4 * REACH;

/** run(folded, length, restAt) folds the message's first bytes into the others, and writes those to `restAt`. */
function assemble(): Program | undefined {
  const builder = new FunctionBuilder();
  const [folded, length, restAt] = [builder.parameter(), builder.parameter(), builder.parameter()];
  const at = builder.local("i32");
  const zero = builder.local("v128");
  const vector = DISTANCES.reduce<Code>(
    (sum, distance) => v128.xor(sum, v128.load(at.get, MESSAGE_AT - distance)),
    v128.load(at.get, MESSAGE_AT),
  );
  const next = at.set(i32.add(at.get, i32.const(VECTOR_BYTES)));
  const moveToRest = [
    v128.store(restAt.get, 0, vector),
    // It is not dropped, so later words must take nothing from it.
    v128.store(at.get, MESSAGE_AT, zero.get),
    restAt.set(i32.add(restAt.get, i32.const(VECTOR_BYTES))),
  ];
  return builder.instantiate([
    doWhile([v128.store(at.get, MESSAGE_AT, vector), next], i32.lt_u(at.get, folded.get)),
    doWhile([moveToRest, next], i32.lt_u(at.get, length.get)),
    restAt.get,
  ]);
}

const program = assemble();
program?.memory.grow(MEMORY_PAGES - 1);
const memory = program && Buffer.from(program.memory.buffer);

export const foldsWithSimd = program !== undefined;

export function fastCrc32(bytes: Uint8Array, start: number): number {
  const { length } = bytes;
  if (!program || !memory || length < LEAST_BYTES || length > MOST_BYTES) return crc32(bytes, start);
  memory.set(bytes, MESSAGE_AT);
  // zlib XORs the inverse of its start into the first word. That is done here, and so the rest starts from all ones.
  memory.writeInt32LE(memory.readInt32LE(MESSAGE_AT) ^ ~start, MESSAGE_AT);
  const folded = (length - REACH) & -VECTOR_BYTES;
  const restAt = MESSAGE_AT + length + VECTOR_BYTES;
  program.run(folded, length, restAt);
  return crc32(memory.subarray(restAt, restAt + length - folded), 0xffffffff);
}
