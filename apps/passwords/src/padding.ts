import { randomFillSync, randomInt } from "node:crypto";
import { crc32 } from "node:zlib";
import type { RangeRecords } from "./store/range-text.ts";
import { renderToScratch } from "./store/range-text-simd.ts";

const LEAST_TOTAL = 800;
const MOST_TOTAL = 1000;

/** Random lines with a count of 0 hide a range's size. A range over the usual total still gets some, and loses nothing. */
export function padded(range: RangeRecords): RangeRecords {
  const wanted =
    range.size > MOST_TOTAL
      ? randomInt(10, 210)
      : randomInt(Math.max(LEAST_TOTAL, range.size), MOST_TOTAL + 1) - range.size;
  return wanted === 0 ? range : withRandomLines(range, wanted);
}

function withRandomLines({ body, stride, size, textLength, textCrc }: RangeRecords, added: number): RangeRecords {
  // A count of 0 is a nibble of 0, and then a varint of 0.
  const padding = randomFillSync(Buffer.allocUnsafe(added * (stride + 1)), 0, added * stride).fill(0, added * stride);
  for (let record = 0; record < added * stride; record += stride) padding[record] = (padding[record] ?? 0) & 15;
  const lineBytes = 2 * stride - 1 + ":0\r\n".length;
  const text = renderToScratch({ body: padding, stride, size: added, textLength: added * lineBytes - 2 });
  const separator = size === 0 ? "" : "\r\n";
  return {
    body: Buffer.concat([
      body.subarray(0, size * stride),
      padding.subarray(0, added * stride),
      body.subarray(size * stride),
      padding.subarray(added * stride),
    ]),
    stride,
    size: size + added,
    textLength: textLength + separator.length + text.length,
    textCrc: crc32(text, size === 0 ? 0 : crc32(separator, textCrc)),
  };
}
