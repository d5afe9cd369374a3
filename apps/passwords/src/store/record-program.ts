// What the WebAssembly programs that turn records into an answer have in common.
import type { TextSource } from "./range-text.ts";
import {
  advance,
  type Code,
  doWhile,
  type FunctionBuilder,
  i32,
  i64,
  memoryOf,
  type Program,
  type Variable,
} from "./wasm-assembler.ts";

/** A program's memory holds its tables, from here the records and varints, and after those what it writes. */
export const RECORDS_AT = 4096;

/** For a header and a trailer, and because stores are wider than what they have to write. */
const SLACK_BYTES = 128;

export function readVarint(builder: FunctionBuilder, from: Variable, into: Variable): Code {
  const [byte, shift] = [builder.local("i32"), builder.local("i64")];
  return [
    into.set(i64.const(0)),
    shift.set(i64.const(0)),
    doWhile(
      [
        byte.set(i32.load8_u(from.get, 0)),
        advance(from, i32.const(1)),
        into.set(i64.or(into.get, i64.shl(i64.extend_i32_u(i32.and(byte.get, i32.const(127))), shift.get))),
        shift.set(i64.add(shift.get, i64.const(7))),
      ],
      i32.and(byte.get, i32.const(128)),
    ),
  ];
}

export class RecordProgram {
  /** Replaced when it grows. */
  memory: Buffer;

  constructor(private readonly program: Program) {
    this.memory = Buffer.from(program.memory.buffer);
  }

  /** Copies a range in, and returns where there is room for its text. */
  load({ body, textLength }: TextSource): number {
    const start = RECORDS_AT + body.length;
    const end = start + textLength + SLACK_BYTES;
    if (end > this.memory.length) this.memory = memoryOf(this.program, end);
    this.memory.set(body, RECORDS_AT);
    return start;
  }

  /** Writes the loaded range, which must not be empty, from `at` on. Returns where that ends. */
  run({ size, stride }: TextSource, at: number): number {
    return this.program.run(RECORDS_AT + size * stride, at);
  }
}

/** One program for each size of record, made on first use. Undefined where it cannot run. */
export function programsByStride(
  assemble: (stride: number) => Program | undefined,
  writeTables: (memory: Buffer) => void,
): (stride: number) => RecordProgram | undefined {
  const programs = new Map<number, RecordProgram | undefined>();
  return (stride) => {
    if (!programs.has(stride)) {
      const program = assemble(stride);
      if (program) writeTables(Buffer.from(program.memory.buffer));
      programs.set(stride, program && new RecordProgram(program));
    }
    return programs.get(stride);
  };
}
