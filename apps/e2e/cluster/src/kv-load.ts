import { setTimeout as sleep } from "node:timers/promises";

const WRITERS = 3;
const PAUSE_MS = 300;

/** Writes new keys, holds a lock with a TTL, and has another session try to take it, until it is stopped. */
export async function startKvLoad(release, name, ttlSeconds) {
  const newSession = async (options) => (await release.kv("PUT", "session/create", JSON.stringify(options))).json().ID;
  const [holder, rival] = [await newSession({ TTL: `${ttlSeconds}s`, LockDelay: "0s" }), await newSession({})];
  const acquire = async (session) =>
    (await release.kv("PUT", `kv/${name}/lock?acquire=${session}`, session)).text.trim();
  if ((await acquire(holder)) !== "true") throw new Error("the lock could not be taken");

  const acknowledged = [];
  const seen = { failedWrites: 0, stolen: 0, longestWriteMs: 0 };
  let isRunning = true;
  async function repeat(pauseMs, step) {
    for (let round = 0; isRunning; round++) await Promise.all([step(round).catch(() => undefined), sleep(pauseMs)]);
  }
  async function write(key) {
    const began = performance.now();
    const answer = await release.kv("PUT", `kv/${key}`, key).catch(() => undefined);
    seen.longestWriteMs = Math.max(seen.longestWriteMs, Math.round(performance.now() - began));
    if (answer?.text.trim() === "true") acknowledged.push(key);
    else seen.failedWrites++;
  }
  const loops = [
    ...Array.from({ length: WRITERS }, (_, writer) =>
      repeat(PAUSE_MS, (round) => write(`${name}/keys/${writer}-${round}`)),
    ),
    repeat(2000, () => release.kv("PUT", `session/renew/${holder}`)),
    repeat(2000, async () => (seen.stolen += Number((await acquire(rival)) === "true"))),
  ];

  return {
    /** Waits until so many more writes have been acknowledged. */
    async progress(writes) {
      const wanted = acknowledged.length + writes;
      await release.cluster.poll(() => acknowledged.length >= wanted);
    },
    async stop() {
      isRunning = false;
      await Promise.all(loops);
      const stored = new Map(
        (await release.kv("GET", `kv/${name}/?recurse`)).json().map((entry) => [entry.Key, entry]),
      );
      const { Session, LockIndex } = stored.get(`${name}/lock`);
      const lost = acknowledged.filter((key) => stored.get(key)?.Value !== btoa(key));
      console.log(name, { acknowledged: acknowledged.length, ...seen });
      return { ...seen, lost, keptLock: Session === holder && LockIndex === 1 };
    },
  };
}
