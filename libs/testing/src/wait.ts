import { setTimeout as sleep } from "node:timers/promises";

/** Asks until the answer is truthy, and returns it. */
export async function eventually<T>(ask: () => T | Promise<T>, timeoutMs = 30_000): Promise<NonNullable<T>> {
  const giveUpAt = performance.now() + timeoutMs;
  for (;;) {
    const answer = await ask();
    if (answer) return answer;
    if (performance.now() > giveUpAt) throw new Error(`still false after ${timeoutMs} ms: ${ask.toString()}`);
    await sleep(20);
  }
}
