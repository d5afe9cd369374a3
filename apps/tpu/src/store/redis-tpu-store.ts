import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isApiError } from "@hexad/errors";
import { fenceLua, type Lease, leaseExpired, withLease } from "@hexad/lock";
import { batched, defineScript, isOutage, type Redis } from "@hexad/redis";
import type { Kind, RecordOf } from "../domain/model.ts";
import { type Parent, partsOf } from "../domain/names.ts";
import type {
  Bounded,
  Leader,
  PlacedNode,
  QueueEntry,
  Snapshot,
  TpuStore,
  Transact,
  Transaction,
} from "../domain/tpu-store.ts";
import {
  fieldOf,
  FORMAT,
  FORMAT_WITH_REVISION,
  listPrefix,
  parseCount,
  parseField,
  parseQueueMember,
  queueMember,
  redisKey,
  redisKeys,
  type Write,
} from "./keys.ts";
import commitLua from "./lua/commit.lua";
import common from "./lua/common.lua";
import listLua from "./lua/list.lua";
import nextSequenceLua from "./lua/next-sequence.lua";
import readLua from "./lua/read.lua";
import snapshotLua from "./lua/snapshot.lua";
import usageLua from "./lua/usage.lua";
import { type PackedPage, PageCache } from "./page-cache.ts";
import { parseRecord, RedisTransaction } from "./redis-transaction.ts";

const read = defineScript<(string | number | null)[]>(common, readLua);
const nextSequence = defineScript<string>(common, nextSequenceLua, { whenFull: "allow" });
const commit = defineScript<"done" | "conflict" | "fenced">(fenceLua, common, commitLua);
const commitWhenFull: typeof commit = defineScript(fenceLua, common, commitLua, { whenFull: "allow" });
const list = defineScript<PackedPage | number>(common, listLua);
const snapshot = defineScript<[placed: string[], due: string[], queues: [pool: string, version: string][]] | null>(
  fenceLua,
  common,
  snapshotLua,
);
const usage = defineScript<[placed: string[], fields: string[], values: string[]]>(common, usageLua);

/** With one record more, a page stays under the 4 MiB that gRPC clients accept. */
const MAX_PAGE_BYTES = 2 << 20;
const TIMERS_PER_SNAPSHOT = 200;
const WATCH_RETRY_MS = 500;

export class RedisTpuStore implements TpuStore {
  private readonly keys: string[];
  private readonly pages: PageCache;

  constructor(private readonly redis: Redis) {
    this.keys = redisKeys(redis);
    this.pages = new PageCache(redis);
  }

  private readonly source = {
    read: (field: string) => this.batchedRead([field, Number.MAX_SAFE_INTEGER]) as Promise<string | null>,
    nextSequence: () => this.batchedSequence(null),
  };

  private readonly batchedRead = batched((reads: [field: string, maxBytes: number][]) =>
    this.redis.run(read, this.keys, [FORMAT, ...reads.flat()]),
  );

  private readonly batchedSequence = batched(async (callers: null[]) => {
    const first = Number(await this.redis.run(nextSequence, this.keys, [FORMAT, callers.length]));
    return callers.map((_, i) => first + i);
  });

  async get<K extends Kind>(kind: K, name: string, maxBytes: number): Bounded<RecordOf<K> | undefined> {
    const reply = await this.batchedRead([fieldOf(kind, name), maxBytes]);
    return typeof reply === "number" ? reply : (parseRecord(reply) as RecordOf<K> | undefined);
  }

  async list<K extends Kind>(
    kind: K,
    parent: Parent,
    { after, size }: { after?: string; size: number },
    maxBytes: number,
  ) {
    const prefix = listPrefix(kind, parent);
    const from = after === undefined ? `[${prefix}` : `(${fieldOf(kind, after)}`;
    const args = [FORMAT, from, `(${prefix}\x7f`, size, MAX_PAGE_BYTES, maxBytes];
    const id = JSON.stringify([prefix, from, size]);
    const page = await this.pages.get(id, maxBytes, () => this.redis.runForBytes(list, this.keys, args));
    return typeof page === "number" ? page : { items: page.items as RecordOf<K>[], more: page.more };
  }

  transact: Transact = (change) => this.commitWithRetry(commit, change);

  transactDeletion: Transact = (change) => this.commitWithRetry(commitWhenFull, change);

  /** With a lease, it commits only while that lease holds. */
  private async commitWithRetry<T>(
    script: typeof commit,
    change: (tx: Transaction) => Promise<T>,
    lease?: Lease,
  ): Promise<{ result: T; wrote: boolean }> {
    for (;;) {
      const tx = new RedisTransaction(this.source);
      let result: T;
      try {
        result = await change(tx);
      } catch (error) {
        // An error that is based on reads from different moments may be wrong, so check that they still hold.
        const refusal = isApiError(error) && !isOutage(error);
        if (refusal && tx.reads().length > 1 && !(await this.commit(script, tx, []))) continue;
        throw error;
      }
      const writes = tx.writes();
      if (writes.length === 0 || (await this.commit(script, tx, writes, lease)))
        return { result, wrote: writes.length > 0 };
    }
  }

  private async snapshot(lease: Lease): Promise<Snapshot> {
    const args = [FORMAT, lease.token, Date.now(), TIMERS_PER_SNAPSHOT];
    const reply = await this.redis.run(snapshot, [...this.keys, lease.key], args);
    if (reply === null) throw leaseExpired(lease.name);
    const [placed, due, queues] = reply;
    return {
      placed: placed.map(parsePlaced),
      due: due.map(parseField),
      queues: queues.map(([pool, version]) => ({ pool, version })),
    };
  }

  async placed(): Promise<PlacedNode[]> {
    return (await this.redis.call((client) => client.hvals(redisKey(this.redis, "placed")))).map(parsePlaced);
  }

  async queue(pool: string, limit: number) {
    const range = [redisKey(this.redis, "queue"), `[${pool}/`, `(${pool}0`] as const;
    const [members, length] = await Promise.all([
      this.redis.call((client) => client.zrangebylex(...range, "LIMIT", 0, Number.isFinite(limit) ? limit : -1)),
      this.redis.call((client) => client.zlexcount(...range)),
    ]);
    return { first: members.map(parseQueueMember), length };
  }

  async position({ kind, name, ticket }: QueueEntry): Promise<number | undefined> {
    const [key, member] = [redisKey(this.redis, "queue"), queueMember(ticket, fieldOf(kind, name))];
    const [score, position] = await Promise.all([
      this.redis.call((client) => client.zscore(key, member)),
      this.redis.call((client) => client.zlexcount(key, `[${ticket.pool}/`, `[${member}`)),
    ]);
    return score === null ? undefined : position;
  }

  async usage() {
    const [placed, fields, values] = await this.redis.run(usage, this.keys, [FORMAT]);
    return { placed: placed.map(parsePlaced), counts: fields.map((field, i) => parseCount(field, Number(values[i]))) };
  }

  /** It skips from each project's first name to the next project. */
  async projects(kind: Kind): Promise<string[]> {
    const [key, projects] = [redisKey(this.redis, "names"), [] as string[]];
    for (let from = `[${kind}/`; ;) {
      const [field] = await this.redis.call((client) => client.zrangebylex(key, from, `(${kind}0`, "LIMIT", 0, 1));
      if (field === undefined) return projects;
      const { project } = partsOf(parseField(field).name);
      projects.push(project);
      from = `[${kind}/${project}0`;
    }
  }

  asLeader(leaseMs: number, signal: AbortSignal, work: (leader: Leader) => Promise<void>): Promise<void> {
    const lock = { name: "reconciler", tag: "tpu", ttlMs: leaseMs, waitMs: Infinity, signal };
    return withLease(this.redis, lock, (lease) =>
      work({
        signal: lease.signal,
        snapshot: () => this.snapshot(lease),
        transact: (change) => this.commitWithRetry(commitWhenFull, change, lease),
        watch: (onChange) => this.watch(onChange),
      }),
    );
  }

  /** BLPOP blocks its connection, so it gets one of its own. */
  private async watch(onChange: () => void): Promise<Disposable> {
    const connection = await this.redis.another();
    let watching = true;
    async function relay(): Promise<void> {
      while (watching) {
        await connection
          .call((client) => client.blpop(redisKey(connection, "wake"), 1))
          .then(onChange, () => sleep(WATCH_RETRY_MS, undefined, { ref: false }));
      }
    }
    void relay();
    return {
      [Symbol.dispose]() {
        watching = false;
        connection[Symbol.dispose]();
      },
    };
  }

  private async commit(script: typeof commit, tx: RedisTransaction, writes: Write[], lease?: Lease): Promise<boolean> {
    const changes = [JSON.stringify(tx.reads()), JSON.stringify(writes)];
    const args = [FORMAT, lease?.token ?? "", ...changes, FORMAT_WITH_REVISION, randomUUID()];
    const outcome = await this.redis.run(script, lease ? [...this.keys, lease.key] : this.keys, args);
    if (outcome === "fenced") throw leaseExpired(lease?.name ?? "");
    return outcome === "done";
  }
}

function parsePlaced(json: string): PlacedNode {
  return JSON.parse(json) as PlacedNode;
}
