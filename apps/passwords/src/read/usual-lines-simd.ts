// Lines as the downloaders write them, read 16 digits at a time by WebAssembly's vector instructions. It refuses
// nothing: it stops at any other line, which `parseLine` then judges.
import type { HashBatch } from "../hash-batch.ts";
import { prefixText } from "../hash-kinds.ts";
import {
  advance,
  ascii,
  type Code,
  f64,
  FunctionBuilder,
  i8x16,
  i16x8,
  i32,
  memoryOf,
  type Program,
  returnIf,
  v128,
  type Variable,
  whileDo,
} from "../store/wasm-assembler.ts";
import { type LineForm, mostHashesIn } from "./hash-line.ts";

const VECTOR_BYTES = 16;
const COUNT_BYTES = Float64Array.BYTES_PER_ELEMENT;

/** They stay within 32 bits. */
const MOST_COUNT_DIGITS = 9;

// The memory holds these, and after the text the counts and the hashes.
const HEX_DIGITS_AT = 0;
const PREFIX_AT = 16;
const SIZE_AT = 32;
const TEXT_AT = 48;

/** Loads and stores are wider than a last line needs. */
const SLACK_BYTES = 64;

const ONE = i32.const(1);

/** Lines that follow one another. The next read overwrites them. */
export interface Run extends HashBatch {
  /** Where in the text the next line starts. */
  end: number;
}

/** Writes the hash that `line` starts with to `hashAt`, or leaves if any of its digits is none. */
function readHash(builder: FunctionBuilder, { kind, omitted }: LineForm, line: Variable, hashAt: Variable) {
  const vector = () => builder.local("v128");
  const [text, letters, nibbles, isHex] = [vector(), vector(), vector(), vector()];
  const each = (byte: Code) => i8x16.splat(byte);
  const lanes = (pick: (lane: number) => number) => Array.from({ length: VECTOR_BYTES }, (_, lane) => pick(lane));

  const digitsFrom = (first: number) => {
    if (first >= omitted) return v128.load(line.get, first - omitted);
    const prefixThenLine = lanes((lane) => (lane < omitted ? lane : VECTOR_BYTES + lane - omitted));
    return i8x16.shuffle(v128.load(i32.const(0), PREFIX_AT), v128.load(line.get, 0), prefixThenLine);
  };
  // A character is a hex digit if spelling its value gives it back, in upper case.
  const spellsItself = i8x16.eq(
    i8x16.swizzle(v128.load(i32.const(0), HEX_DIGITS_AT), nibbles.get),
    v128.xor(text.get, v128.and(text.get, v128.and(letters.get, each(i32.const(0x20))))),
  );
  const joined = v128.or(i16x8.shl(nibbles.get, i32.const(4)), i16x8.shr_u(nibbles.get, i32.const(8)));
  const evenLanes = lanes((lane) => 2 * lane);

  // The last 16 digits may overlap those before.
  const starts = new Set([0, VECTOR_BYTES, 2 * kind.bytes - VECTOR_BYTES]);
  return [
    [...starts].map((first) => [
      text.set(digitsFrom(first)),
      letters.set(i8x16.gt_s(text.get, each(ascii("9")))),
      nibbles.set(i8x16.add(v128.and(text.get, each(i32.const(15))), v128.and(letters.get, each(i32.const(9))))),
      isHex.set(first === 0 ? spellsItself : v128.and(isHex.get, spellsItself)),
      nibbles.set(joined),
      v128.store(hashAt.get, first / 2, i8x16.shuffle(nibbles.get, nibbles.get, evenLanes)),
    ]),
    returnIf(i32.eqz(i8x16.all_true(isHex.get)), line.get),
  ];
}

/** run(line, textEnd, countAt, hashAt) returns the first line that it has not read. The text ends in a line feed. */
function assemble(form: LineForm): Program | undefined {
  const builder = new FunctionBuilder();
  const [line, textEnd] = [builder.parameter(), builder.parameter()];
  const [countAt, hashAt] = [builder.parameter(), builder.parameter()];
  const [at, count, size] = [builder.local("i32"), builder.local("i32"), builder.local("i32")];

  const digits = 2 * form.kind.bytes - form.omitted;
  const character = i32.load8_u(at.get, 0);
  const digit = i32.sub(character, ascii("0"));
  const leaveIf = (condition: Code) => returnIf(condition, line.get);

  const readCount = [
    leaveIf(i32.ne(character, ascii(":"))),
    advance(at, ONE),
    count.set(i32.const(0)),
    whileDo(i32.lt_u(digit, i32.const(10)), [
      count.set(i32.add(i32.mul(count.get, i32.const(10)), digit)),
      advance(at, ONE),
    ]),
    leaveIf(i32.lt_u(i32.const(digits + 1 + MOST_COUNT_DIGITS), i32.sub(at.get, line.get))),
    leaveIf(i32.eqz(count.get)),
  ];

  return builder.instantiate([
    i32.store(i32.const(0), SIZE_AT, size.get),
    whileDo(i32.lt_u(line.get, textEnd.get), [
      readHash(builder, form, line, hashAt),
      at.set(i32.add(line.get, i32.const(digits))),
      form.counted ? readCount : count.set(ONE),
      whileDo(i32.or(i32.eq(character, ascii("\r")), i32.eq(character, ascii(" "))), advance(at, ONE)),
      leaveIf(i32.ne(character, ascii("\n"))),
      f64.store(countAt.get, 0, f64.convert_i32_s(count.get)),
      advance(countAt, i32.const(COUNT_BYTES)),
      advance(hashAt, i32.const(form.kind.bytes)),
      advance(size, ONE),
      i32.store(i32.const(0), SIZE_AT, size.get),
      line.set(i32.add(at.get, ONE)),
    ]),
    line.get,
  ]);
}

const readers = new Map<string, UsualLines | undefined>();

export class UsualLines {
  private memory: Buffer = Buffer.alloc(0);
  private textEnd = 0;
  private countsAt = 0;
  private hashesAt = 0;

  private constructor(
    private readonly form: LineForm,
    private readonly program: Program,
  ) {}

  /** All parsers share it, so read a text to its end before any `await`. Undefined where it cannot run. */
  static of(form: LineForm): UsualLines | undefined {
    const id = [form.kind.name, form.omitted, form.counted].join();
    if (!readers.has(id)) {
      const program = assemble(form);
      readers.set(id, program && new UsualLines(form, program));
    }
    return readers.get(id);
  }

  /** The text must end in a line feed. `prefix` gives the digits that its lines omit. */
  load(text: Buffer, prefix: number): this {
    const most = mostHashesIn(text.length);
    this.textEnd = TEXT_AT + text.length;
    this.countsAt = Math.ceil((this.textEnd + SLACK_BYTES) / COUNT_BYTES) * COUNT_BYTES;
    this.hashesAt = this.countsAt + most * COUNT_BYTES;
    this.memory = memoryOf(this.program, this.hashesAt + most * this.form.kind.bytes + SLACK_BYTES);
    this.memory.write("0123456789ABCDEF", HEX_DIGITS_AT);
    this.memory.write(prefixText(prefix), PREFIX_AT);
    this.memory.set(text, TEXT_AT);
    return this;
  }

  /** Goes on until the text's end, or a line of another shape. */
  readFrom(start: number): Run {
    const { memory, countsAt, hashesAt } = this;
    const { kind } = this.form;
    const end = this.program.run(TEXT_AT + start, this.textEnd, countsAt, hashesAt) - TEXT_AT;
    const size = memory.readUInt32LE(SIZE_AT);
    const hashes = memory.subarray(hashesAt, hashesAt + size * kind.bytes);
    return { kind, size, hashes, counts: new Float64Array(memory.buffer, countsAt, size), end };
  }
}
