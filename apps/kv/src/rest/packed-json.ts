import { type Scope, shownScope } from "../scope.ts";
import { memberOf } from "../store/layout.ts";
import type { PackedRows } from "../store/rows.ts";
import { scopeJson } from "./entry-json.ts";

const [LINE_FEED, SPACE, QUOTE, ZERO, EQUALS, BACKSLASH] = [0x0a, 0x20, 0x22, 0x30, 0x3d, 0x5c];

/** From this size on, a call of Node's own encoder costs less than the loop here. */
const NATIVE_BASE64_BYTES = 256;

/** More than the names and punctuation of an entry, with the padding of its value. */
const ENTRY_FRAME_BYTES = 128;

const ALPHABET = Buffer.from("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");

/** The two characters of base64 for each twelve bits. */
const BASE64_PAIRS = Uint16Array.from(
  { length: 4096 },
  (_, bits) => ((ALPHABET[bits >> 6] as number) << 8) | (ALPHABET[bits & 63] as number),
);

/** Constant text, which is written four bytes at a time. What it writes past its end is overwritten by what follows. */
class Label {
  private readonly words: Int32Array;
  readonly length: number;

  constructor(text: string) {
    const bytes = Buffer.from(`${text}    `);
    this.length = bytes.length - 4;
    this.words = Int32Array.from({ length: Math.ceil(this.length / 4) }, (_, i) => bytes.readInt32LE(4 * i));
  }

  write(view: DataView, at: number): number {
    const { words } = this;
    for (let i = 0; i < words.length; i++) view.setInt32(at + 4 * i, words[i] as number, true);
    return at + this.length;
  }
}

const LOCK_INDEX = new Label(',{"LockIndex":');
const KEY = new Label(',"Key":"');
const FLAGS = new Label('","Flags":');
const VALUE = new Label(',"Value":"');
const NO_VALUE = new Label(',"Value":null');
const SESSION = new Label(',"Session":"');
const CREATE_INDEX = new Label(',"CreateIndex":');
const MODIFY_INDEX = new Label(',"ModifyIndex":');

let scratch = Buffer.alloc(0);

/**
 * The fast path for a listing: its JSON straight from Redis's replies, with no object or string for a row. The plain
 * one unpacks the rows and encodes each. There must be at least one row, and all must be live and in `scope`.
 */
export function packedJson(steps: PackedRows[], count: number, scope: Scope): Buffer {
  const place = new Label(scopeJson(shownScope(scope)));
  const room = steps.reduce(
    (bytes, [members, metas, values]) => bytes + 2 * members.length + metas.length + 2 * values.length,
    count * (ENTRY_FRAME_BYTES + place.length),
  );
  if (scratch.length < room) scratch = Buffer.allocUnsafeSlow(room);
  const scopeBytes = Buffer.byteLength(memberOf(scope));
  let end = 0;
  for (const step of steps) end = writeRows(scratch, end, step, scopeBytes, place);
  scratch.write("[", 0);
  scratch.write("]", end);
  return Buffer.from(scratch.subarray(0, end + 1));
}

/** Each entry follows a comma. A meta is `createIndex modifyIndex lockIndex flags size session`. */
function writeRows(out: Buffer, at: number, [members, metas, values]: PackedRows, scopeBytes: number, place: Label) {
  const view = new DataView(out.buffer, out.byteOffset, out.length);
  for (let meta = 0, member = 0, value = 0; meta < metas.length; meta++, member++) {
    const created = meta;
    const modified = fieldAfter(metas, created);
    const locks = fieldAfter(metas, modified);
    const flags = fieldAfter(metas, locks);
    const sizeAt = fieldAfter(metas, flags);
    const session = fieldAfter(metas, sizeAt);
    let size = 0;
    for (meta = sizeAt; meta < session - 1; meta++) size = size * 10 + ((metas[meta] as number) - ZERO);
    while (meta < metas.length && metas[meta] !== LINE_FEED) meta++;

    at = copy(metas, locks, flags - 1, out, LOCK_INDEX.write(view, at));
    at = KEY.write(view, at);
    // A key has no control characters, so these two are all that JSON escapes.
    for (member += scopeBytes; member < members.length && members[member] !== LINE_FEED; member++) {
      const byte = members[member] as number;
      if (byte === QUOTE || byte === BACKSLASH) out[at++] = BACKSLASH;
      out[at++] = byte;
    }
    at = copy(metas, flags, sizeAt - 1, out, FLAGS.write(view, at));
    if (size === 0) {
      at = NO_VALUE.write(view, at);
    } else {
      at = writeBase64(values, value, (value += size), out, view, VALUE.write(view, at));
      out[at++] = QUOTE;
    }
    if (meta > session) {
      at = copy(metas, session, meta, out, SESSION.write(view, at));
      out[at++] = QUOTE;
    }
    at = copy(metas, created, modified - 1, out, CREATE_INDEX.write(view, place.write(view, at)));
    at = copy(metas, modified, locks - 1, out, MODIFY_INDEX.write(view, at));
    out[at++] = 0x7d;
  }
  return at;
}

function fieldAfter(metas: Buffer, at: number): number {
  while (at < metas.length && metas[at] !== SPACE) at++;
  return at + 1;
}

function copy(source: Buffer, from: number, to: number, out: Buffer, at: number): number {
  while (from < to) out[at++] = source[from++] as number;
  return at;
}

function writeBase64(source: Buffer, from: number, to: number, out: Buffer, view: DataView, at: number): number {
  if (to - from >= NATIVE_BASE64_BYTES) return at + out.write(source.toString("base64", from, to), at, "latin1");
  for (; from < to; from += 3, at += 4) {
    const second = from + 1 < to ? (source[from + 1] as number) : 0;
    const third = from + 2 < to ? (source[from + 2] as number) : 0;
    const bits = ((source[from] as number) << 16) | (second << 8) | third;
    view.setInt32(at, ((BASE64_PAIRS[bits >> 12] as number) << 16) | (BASE64_PAIRS[bits & 4095] as number));
  }
  for (; from > to; from--) out[at - (from - to)] = EQUALS;
  return at;
}
