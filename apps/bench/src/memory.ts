import type { Finished } from "@hexad/testing";

const REPORT = `process.on("exit", () => console.error("peak-rss-kib", process.resourceUsage().maxRSS))`;

/** Makes a Node process report its peak resident memory as it exits. */
export const reportPeakMemory = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(REPORT)}` };

export function peakMegabytes({ stderr }: Finished): number {
  return (Number(/peak-rss-kib (\d+)/.exec(stderr)?.[1]) * 1024) / 1e6;
}
