import { randomBytes, randomInt } from "node:crypto";
import { type HashKind, suffixDigits } from "./hash-kinds.ts";

const LEAST_TOTAL = 800;
const MOST_TOTAL = 1000;

/** Random suffixes that hide a range's size. A range that is over the usual total still gets some, and loses nothing. */
export function paddingSuffixes(kind: HashKind, realEntries: number): string[] {
  const wanted =
    realEntries > MOST_TOTAL
      ? randomInt(10, 210)
      : randomInt(Math.max(LEAST_TOTAL, realEntries), MOST_TOTAL + 1) - realEntries;
  const digits = suffixDigits(kind);
  const hex = randomBytes(Math.ceil((wanted * digits) / 2))
    .toString("hex")
    .toUpperCase();
  return Array.from({ length: wanted }, (_, i) => hex.slice(i * digits, (i + 1) * digits));
}

export function padText(text: Buffer, suffixes: string[]): Buffer {
  const lines = suffixes.map((suffix) => `\r\n${suffix}:0`).join("");
  return Buffer.concat([text, Buffer.from(text.length === 0 ? lines.slice(2) : lines, "latin1")]);
}
