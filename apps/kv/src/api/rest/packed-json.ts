import type { PackedEntries } from "../../domain/row-list.ts";
import { type Scope, shownScope } from "../../domain/scope.ts";
import { scopeJson } from "./entry-json.ts";

const [LINE_FEED, SPACE, QUOTE, ZERO, EQUALS, BACKSLASH, CLOSING_BRACE] = [0x0a, 0x20, 0x22, 0x30, 0x3d, 0x5c, 0x7d];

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
 * The fast path for a listing: its JSON straight from packed entries, with no object or string for a row. The plain
 * one encodes each entry. There must be at least one entry, and all must be in `scope`.
 */
export function packedJson(entries: PackedEntries, count: number, scope: Scope): Buffer {
  const { keys, attributes, values } = entries;
  const place = new Label(scopeJson(shownScope(scope)));
  const room = 2 * keys.length + attributes.length + 2 * values.length + count * (ENTRY_FRAME_BYTES + place.length);
  if (scratch.length < room) scratch = Buffer.allocUnsafeSlow(room);
  const end = writeRows(scratch, entries, place);
  scratch.write("[", 0);
  scratch.write("]", end);
  return Buffer.from(scratch.subarray(0, end + 1));
}

/** Each entry follows a comma. */
function writeRows(out: Buffer, { keys, keyOffset, attributes, values }: PackedEntries, place: Label) {
  let at = 0;
  const view = viewOf(out);
  const attributeView = viewOf(attributes);
  const valueView = viewOf(values);
  for (let field = 0, key = 0, value = 0; field < attributes.length; field++, key++) {
    const created = field;
    const modified = fieldAfter(attributes, created);
    const locks = fieldAfter(attributes, modified);
    const flags = fieldAfter(attributes, locks);
    const sizeAt = fieldAfter(attributes, flags);
    const session = fieldAfter(attributes, sizeAt);
    let size = 0;
    for (field = sizeAt; field < session - 1; field++) size = size * 10 + ((attributes[field] as number) - ZERO);
    while (field < attributes.length && attributes[field] !== LINE_FEED) field++;

    at = copy(attributeView, locks, flags - 1, view, LOCK_INDEX.write(view, at));
    at = KEY.write(view, at);
    // A key has no control characters, so these two are all that JSON escapes.
    for (key += keyOffset; key < keys.length && keys[key] !== LINE_FEED; key++) {
      const byte = keys[key] as number;
      if (byte === QUOTE || byte === BACKSLASH) out[at++] = BACKSLASH;
      out[at++] = byte;
    }
    at = copy(attributeView, flags, sizeAt - 1, view, FLAGS.write(view, at));
    if (size === 0) {
      at = NO_VALUE.write(view, at);
    } else {
      at = VALUE.write(view, at);
      if (size < NATIVE_BASE64_BYTES) at = writeBase64(valueView, value, value + size, view, at);
      else at += out.write(values.toString("base64", value, value + size), at, "latin1");
      value += size;
      out[at++] = QUOTE;
    }
    if (field > session) {
      at = copy(attributeView, session, field, view, SESSION.write(view, at));
      out[at++] = QUOTE;
    }
    at = copy(attributeView, created, modified - 1, view, CREATE_INDEX.write(view, place.write(view, at)));
    at = copy(attributeView, modified, locks - 1, view, MODIFY_INDEX.write(view, at));
    out[at++] = CLOSING_BRACE;
  }
  return at;
}

function fieldAfter(attributes: Buffer, at: number): number {
  while (at < attributes.length && attributes[at] !== SPACE) at++;
  return at + 1;
}

function copy(source: DataView, from: number, to: number, out: DataView, at: number): number {
  for (; from + 4 <= to; from += 4, at += 4) out.setInt32(at, source.getInt32(from, true), true);
  while (from < to) out.setUint8(at++, source.getUint8(from++));
  return at;
}

function writeBase64(source: DataView, from: number, to: number, out: DataView, at: number): number {
  // Four bytes are read for three, so the last group goes byte by byte.
  for (; from + 3 < to; from += 3, at += 4) out.setInt32(at, base64Of(source.getInt32(from) >>> 8));
  let bits = 0;
  for (let i = from; i < from + 3; i++) bits = (bits << 8) | (i < to ? source.getUint8(i) : 0);
  out.setInt32(at, base64Of(bits));
  for (let used = to - from; used < 3; used++) out.setUint8(at + used + 1, EQUALS);
  return at + 4;
}

/** The four characters for 24 bits. */
function base64Of(bits: number): number {
  return ((BASE64_PAIRS[bits >> 12] as number) << 16) | (BASE64_PAIRS[bits & 4095] as number);
}

function viewOf({ buffer, byteOffset, length }: Buffer): DataView {
  return new DataView(buffer, byteOffset, length);
}
