import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "@hexad/redis";
import type { EntryReader } from "./entry-reader.ts";
import { datacenterKey } from "./layout.ts";

/** Short enough that a silent connection is noticed as lost. */
const BLOCK_MS = 1000;
const RETRY_MS = 200;
const RECORDS_PER_READ = 1000;

/** While changes concern nobody here, they gather for so long, or each would cost a round trip of its own. */
const GATHER_MS = 5;

export interface ChangeListener {
  /** The next change after the one that it last heard of. Returns whether anyone was waiting for it. */
  changed(index: number, members: string[]): boolean;
  /** Anything may have changed, even backwards. Changes go on from this index. */
  restarted(position: number): void;
}

export interface Followed {
  name: string;
  reader: EntryReader;
  waiters: ChangeListener;
}

type StreamRecord = [id: string, fields: string[]];

/** Follows every datacenter's change stream on a connection of its own, and never skips a change without saying so. */
export async function followChanges(
  redis: Redis,
  datacenters: Followed[],
  stopped: AbortSignal,
  onFailure: (error: unknown) => void,
): Promise<void> {
  while (!stopped.aborted) {
    let connection: Redis | undefined;
    const hangUp = () => connection?.close();
    stopped.addEventListener("abort", hangUp);
    try {
      // Through the main connection first: the waiters will read through it.
      const positions = await positionsOf(datacenters);
      connection = await redis.another();
      await follow(connection, datacenters, positions, stopped);
    } catch (error) {
      onFailure(error);
    } finally {
      stopped.removeEventListener("abort", hangUp);
      hangUp();
    }
    await sleep(RETRY_MS, undefined, { signal: stopped }).catch(() => undefined);
  }
}

/** Returns if this connection turns out not to see what the main one does, as after a failover or a flush. */
async function follow(connection: Redis, datacenters: Followed[], positions: number[], stopped: AbortSignal) {
  const streams = datacenters.map(({ name }) => datacenterKey(connection, name, "changes"));
  datacenters.forEach(({ waiters }, i) => waiters.restarted(positions[i] ?? 0));
  let expected = [...positions];
  let checkedAt = performance.now();

  while (!stopped.aborted) {
    const after = positions.map((position) => `${position}-0`);
    const reply = await connection.call((client) =>
      client.xread("COUNT", RECORDS_PER_READ, "BLOCK", BLOCK_MS, "STREAMS", ...streams, ...after),
    );
    const arrived = new Map<string, StreamRecord[]>(reply ?? []);
    let urgent = false;
    for (const [i, { waiters }] of datacenters.entries()) {
      const records = arrived.get(streams[i] ?? "") ?? [];
      // The main connection was somewhere else before this read began, and no record leads there.
      if (records.length === 0 && expected[i] !== undefined && expected[i] !== positions[i]) return;
      for (const [id, [, previous, kind, members = ""]] of records) {
        const index = parseInt(id);
        if (Number(previous) !== positions[i] || kind !== "members") waiters.restarted(index);
        else if (waiters.changed(index, members.split("\n"))) urgent = true;
        positions[i] = index;
      }
      urgent ||= records.length === RECORDS_PER_READ;
    }
    if (arrived.size > 0 && !urgent) await sleep(GATHER_MS);
    expected = [];
    if (performance.now() - checkedAt >= BLOCK_MS) {
      expected = await positionsOf(datacenters);
      checkedAt = performance.now();
    }
  }
}

function positionsOf(datacenters: Followed[]): Promise<number[]> {
  return Promise.all(datacenters.map(async ({ reader }) => (await reader.head()).position));
}
