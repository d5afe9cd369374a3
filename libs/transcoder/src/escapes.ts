import { badEscape, tooManyParameters } from "./errors.ts";

/** A name and its value; null where there is no equals sign. */
export type Parameter = [name: string, value: string | null];

const MAX_PARAMETERS = 1000;
const UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const NEEDS_DECODING = /[%\x80-\xff]/;

export function needsDecoding(raw: string): boolean {
  return NEEDS_DECODING.test(raw);
}

/** Decodes percent escapes once. Node gives unescaped bytes as Latin-1, so those are read as UTF-8 too. */
export function unescape(raw: string, where: "path" | "query" | "form", parameter?: string): string {
  if (!needsDecoding(raw)) return raw;
  try {
    return decodeURIComponent(UTF8.decode(Buffer.from(raw, "latin1")));
  } catch {
    throw badEscape(where, parameter);
  }
}

/** Decodes all but %2F, which would otherwise be lost among the slashes between segments. */
export function unescapeKeepingSlashes(raw: string): string {
  return raw
    .split(/(%2F)/i)
    .map((part, i) => (i % 2 === 1 ? part : unescape(part, "path")))
    .join("");
}

/** Unlike URLSearchParams, this refuses bad escapes and tells `a` from `a=`. */
export function parseParameters(raw: string, where: "query" | "form", limit = MAX_PARAMETERS): Parameter[] {
  const decode = (text: string, parameter?: string) => unescape(text.replaceAll("+", " "), where, parameter);
  const pairs = raw.split("&", limit + 1);
  if (pairs.length > limit) throw tooManyParameters(limit);
  return pairs
    .filter((pair) => pair !== "")
    .map((pair) => {
      const equals = pair.indexOf("=");
      const name = decode(equals < 0 ? pair : pair.slice(0, equals));
      return [name, equals < 0 ? null : decode(pair.slice(equals + 1), name)];
    });
}
