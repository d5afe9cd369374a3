// Just enough of WebAssembly's binary format for one function and its memory. Instructions have the names of the text
// format and take their operands as arguments, as in its folded form: i32.add(a, b) is (i32.add a b).

/** Bytes of a module, nested as they were put together. */
export type Code = number | readonly Code[];

/** Node has this global, but its types come only with the DOM's. */
declare const WebAssembly:
  | {
      validate(bytes: Uint8Array): boolean;
      Module: new (bytes: Uint8Array) => object;
      Instance: new (module: object) => { exports: Program };
    }
  | undefined;

export interface Program {
  run: (...parameters: number[]) => number;
  memory: { buffer: ArrayBuffer; grow(pages: number): number };
}

export const PAGE_BYTES = 1 << 16;

const TYPES = { i32: 0x7f, i64: 0x7e, v128: 0x7b };
const NO_RESULT = 0x40;
const END = 0x0b;

/** LEB128. */
function unsigned(value: number): Code {
  return value < 128 ? value : [128 | (value & 127), unsigned(value >>> 7)];
}

function signed(value: number): Code {
  return value >= -64 && value < 64 ? value & 127 : [128 | (value & 127), signed(value >> 7)];
}

function flatten(code: Code): number[] {
  return typeof code === "number" ? [code] : code.flatMap(flatten);
}

const list = (items: readonly Code[]): Code => [unsigned(items.length), items];
const sized = (...code: Code[]): Code => list(flatten(code));
const simd = (opcode: number): Code => [0xfd, unsigned(opcode)];

const constant = (opcode: Code) => (value: number) => [opcode, signed(value)];
const unary = (opcode: Code) => (operand: Code) => [operand, opcode];
const binary = (opcode: Code) => (left: Code, right: Code) => [left, right, opcode];
/** Neither promises any alignment. */
const load = (opcode: Code) => (base: Code, offset: number) => [base, opcode, 0, unsigned(offset)];
const store = (opcode: Code) => (base: Code, offset: number, value: Code) => [base, value, opcode, 0, unsigned(offset)];

export const i32 = {
  const: constant(0x41),
  load: load(0x28),
  load8_u: load(0x2d),
  store: store(0x36),
  store8: store(0x3a),
  eqz: unary(0x45),
  eq: binary(0x46),
  ne: binary(0x47),
  lt_u: binary(0x49),
  add: binary(0x6a),
  sub: binary(0x6b),
  mul: binary(0x6c),
  and: binary(0x71),
  or: binary(0x72),
  shl: binary(0x74),
  shr_u: binary(0x76),
  wrap_i64: unary(0xa7),
};

export const i64 = {
  const: constant(0x42),
  load: load(0x29),
  load8_u: load(0x31),
  load32_u: load(0x35),
  store: store(0x37),
  ne: binary(0x52),
  le_u: binary(0x58),
  add: binary(0x7c),
  sub: binary(0x7d),
  mul: binary(0x7e),
  div_u: binary(0x80),
  and: binary(0x83),
  or: binary(0x84),
  shl: binary(0x86),
  shr_u: binary(0x88),
  extend_i32_u: unary(0xad),
};

export const f64 = { store: store(0x39), convert_i32_s: unary(0xb7) };

export const v128 = {
  load: load(simd(0x00)),
  store: store(simd(0x0b)),
  and: binary(simd(0x4e)),
  or: binary(simd(0x50)),
  xor: binary(simd(0x51)),
};

export const i8x16 = {
  /** Lanes 0 to 15 are the left operand's, and 16 to 31 the right one's. */
  shuffle: (left: Code, right: Code, lanes: number[]): Code => [left, right, simd(0x0d), lanes],
  swizzle: binary(simd(0x0e)),
  splat: unary(simd(0x0f)),
  eq: binary(simd(0x23)),
  gt_s: binary(simd(0x27)),
  all_true: unary(simd(0x63)),
  add: binary(simd(0x6e)),
};

export const i16x8 = { shl: binary(simd(0x8b)), shr_u: binary(simd(0x8d)) };

export function ifElse(condition: Code, then: Code, otherwise: Code): Code {
  return [condition, 0x04, NO_RESULT, then, 0x05, otherwise, END];
}

/** A `loop` that ends in a `br_if` to its start. */
export function doWhile(body: Code, condition: Code): Code {
  return [0x03, NO_RESULT, body, condition, 0x0d, 0, END];
}

/** A `loop` around an `if` that ends in a `br` to the loop's start. */
export function whileDo(condition: Code, body: Code): Code {
  return [0x03, NO_RESULT, condition, 0x04, NO_RESULT, body, 0x0c, 1, END, END];
}

export function returnIf(condition: Code, result: Code): Code {
  return [condition, 0x04, NO_RESULT, result, 0x0f, END];
}

export interface Variable {
  get: Code;
  set(value: Code): Code;
}

export const advance = (pointer: Variable, by: Code) => pointer.set(i32.add(pointer.get, by));

export const ascii = (character: string) => i32.const(character.charCodeAt(0));

/** Grows the memory to at least this size, which leaves older views of it empty. */
export function memoryOf({ memory }: Program, bytes: number): Buffer {
  const missing = bytes - memory.buffer.byteLength;
  if (missing > 0) memory.grow(Math.ceil(missing / PAGE_BYTES));
  return Buffer.from(memory.buffer);
}

/** A function from 32-bit integers to one more. Declare its parameters before its locals. */
export class FunctionBuilder {
  private readonly parameters: Code[] = [];
  private readonly locals: Code[] = [];

  parameter(): Variable {
    this.parameters.push(TYPES.i32);
    return this.lastVariable();
  }

  local(type: keyof typeof TYPES): Variable {
    this.locals.push([1, TYPES[type]]);
    return this.lastVariable();
  }

  /** With one page of memory. Undefined where Node runs without WebAssembly, or the CPU lacks what the code needs. */
  instantiate(body: Code): Program | undefined {
    const name = (text: string) => list([...Buffer.from(text)]);
    const section = (id: number, ...items: Code[]) => [id, sized(list(items))];
    const magicAndVersion = [...Buffer.from("\0asm"), 1, 0, 0, 0];
    const types = section(1, [0x60, list(this.parameters), list([TYPES.i32])]);
    const functions = section(3, 0);
    const memories = section(5, [0, 1]);
    const exports = section(7, [name("run"), 0, 0], [name("memory"), 2, 0]);
    const code = section(10, sized(list(this.locals), body, END));
    const bytes = Uint8Array.from(flatten([magicAndVersion, types, functions, memories, exports, code]));
    if (typeof WebAssembly === "undefined" || !WebAssembly.validate(bytes)) return undefined;
    return new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;
  }

  private lastVariable(): Variable {
    const index = unsigned(this.parameters.length + this.locals.length - 1);
    return { get: [0x20, index], set: (value) => [value, 0x21, index] };
  }
}
