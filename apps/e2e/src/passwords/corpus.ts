import { hash } from "node:crypto";
import { eventually } from "@hexad/testing";

export const sha1 = (text) => hash("sha1", text).toUpperCase();

/** Sorted SUFFIX:COUNT lines, the same for the same arguments. */
export function rangeLines(label, size, digits = 35) {
  return Array.from(
    { length: size },
    (_, i) => `${sha1(`${label} ${i}`).slice(0, digits)}:${1 + ((i * i) % 700)}`,
  ).sort();
}

/** The HASH:COUNT file for some ranges. */
export function hashFile(ranges) {
  return Object.keys(ranges)
    .sort()
    .flatMap((prefix) => ranges[prefix].map((line) => `${prefix}${line}\n`))
    .join("");
}

/** Imports ranges and waits until the server has moved to them. */
export async function importRanges(hexad, ranges, ...flags) {
  const { generation } = await hexad.json(["passwords", "import", "-", "--partial", ...flags], hashFile(ranges));
  await eventually(async () => (await hexad.json(["passwords", "status"])).generation === generation);
}
