import { seededBytes } from "./random.ts";

/** The share of hashes with at most each count, rounded from four real ranges of 2024 and 2025. */
const COUNT_QUANTILES = [
  { share: 0.42, upTo: 1 },
  { share: 0.57, upTo: 2 },
  { share: 0.69, upTo: 3 },
  { share: 0.805, upTo: 5 },
  { share: 0.93, upTo: 15 },
  { share: 0.992, upTo: 143 },
  { share: 0.999, upTo: 1000 },
  { share: 0.9997, upTo: 16_000 },
  { share: 1, upTo: 1_000_000 },
];

const COUNTS = Array.from({ length: 1 << 16 }, (_, i) => {
  const share = (i + 0.5) / (1 << 16);
  const band = COUNT_QUANTILES.findIndex((quantile) => share <= quantile.share);
  const { share: low = 0, upTo: least = 0 } = COUNT_QUANTILES[band - 1] ?? {};
  const { share: high = 1, upTo: most = 1 } = COUNT_QUANTILES[band] ?? {};
  return String(Math.ceil(least + ((most - least) * (share - low)) / (high - low)));
});

export function prefixText(prefix: number): string {
  return prefix.toString(16).toUpperCase().padStart(5, "0");
}

/** Returns a maker of ranges: sorted lines of SUFFIX:COUNT for random SHA-1 hashes. */
export function rangeMaker(): (lines: number) => string[] {
  const random = seededBytes(1);
  const bytesPerLine = 20;
  return (lines) => {
    const bytes = random(lines * bytesPerLine);
    const band = Math.floor(0x10000 / lines);
    for (let i = 0; i < lines; i++) {
      // Each line's first digits lie in a band of its own, which sorts them without a sort.
      bytes.writeUInt16BE(i * band + (bytes.readUInt16BE(i * bytesPerLine) % band), i * bytesPerLine);
    }
    const hex = bytes.toString("hex").toUpperCase();
    return Array.from({ length: lines }, (_, i) => {
      const count = COUNTS[bytes.readUInt16BE((i + 1) * bytesPerLine - 2)] ?? "1";
      return `${hex.slice(2 * i * bytesPerLine, 2 * i * bytesPerLine + 35)}:${count}`;
    });
  };
}
