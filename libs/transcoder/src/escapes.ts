import { badEscape } from "./errors.ts";

/** A name and its value; null where there is no equals sign. */
export type Parameter = [name: string, value: string | null];

const NEEDS_DECODING = /[%\x80-\xff]/;

/** Decodes percent escapes once. Node gives unescaped bytes as Latin-1, so those are read as UTF-8 too. */
export function unescape(raw: string, where: "path" | "query" | "form"): string {
  if (!NEEDS_DECODING.test(raw)) return raw;
  try {
    return decodeURIComponent(raw.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`));
  } catch {
    throw badEscape(where);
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
export function parseParameters(raw: string, where: "query" | "form"): Parameter[] {
  const decode = (text: string) => unescape(text.replaceAll("+", " "), where);
  return raw
    .split("&")
    .filter((pair) => pair !== "")
    .map((pair) => {
      const equals = pair.indexOf("=");
      return equals < 0 ? [decode(pair), null] : [decode(pair.slice(0, equals)), decode(pair.slice(equals + 1))];
    });
}
