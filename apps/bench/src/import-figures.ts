import { setTimeout as sleep } from "node:timers/promises";
import { type Figure, rounded } from "./report.ts";

export const MEMORY_TARGET = { atMost: 300 };

export async function timed<T>(work: () => Promise<T>): Promise<{ seconds: number; result: T }> {
  const startedAt = performance.now();
  const result = await work();
  return { seconds: (performance.now() - startedAt) / 1000, result };
}

/** The second run had ten times the rows of the first, so 1 is linear. The target leaves room for noise. */
export function linearity(row: string, [small, large]: { seconds: number }[]): Figure {
  return {
    what: `time per ${row}, at ten times the size`,
    value: (large?.seconds ?? NaN) / (small?.seconds ?? NaN) / 10,
    unit: "×",
    target: { atMost: 1.5 },
  };
}

/** Asks again and again until the import ends, and fails on any wrong answer. */
export async function lookupsDuring(
  what: string,
  work: Promise<unknown>,
  isRight: () => Promise<boolean>,
): Promise<Figure> {
  const state = { ended: false };
  const end = () => (state.ended = true);
  work.then(end, end);
  const times: number[] = [];
  while (!state.ended) {
    const { seconds, result } = await timed(isRight);
    if (!result) throw new Error(`a ${what} had a wrong answer during the import`);
    times.push(1000 * seconds);
    await sleep(10);
  }
  await work;
  times.sort((a, b) => a - b);
  return {
    what: `slowest ${what} during an import`,
    value: times.at(-1) ?? NaN,
    unit: "ms",
    target: { atMost: 1000 },
    detail: `${rounded(times.length)} asked, all right; median ${rounded(times[times.length >> 1] ?? NaN)} ms`,
  };
}
