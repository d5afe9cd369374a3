import { isApiError } from "@hexad/errors";
import { fenceLua, type Lease, leaseExpired } from "@hexad/lock";
import { batched, defineScript, isOutage, type Redis } from "@hexad/redis";
import type { Kind, RecordOf } from "../model.ts";
import type { Parent } from "../names.ts";
import {
  fieldOf,
  FORMAT,
  listPrefix,
  parseField,
  parseQueueMember,
  type PlacedNode,
  redisKey,
  redisKeys,
  type Write,
} from "./layout.ts";
import commitLua from "./lua/commit.lua";
import common from "./lua/common.lua";
import listLua from "./lua/list.lua";
import readLua from "./lua/read.lua";
import surveyLua from "./lua/survey.lua";
import takeNumbersLua from "./lua/take-numbers.lua";
import { parseRecord, Transaction } from "./transaction.ts";

const read = defineScript<(string | null)[]>(common, readLua);
const takeNumbers = defineScript<string>(common, takeNumbersLua);
const commit = defineScript<"done" | "conflict" | "fenced">(fenceLua, common, commitLua);
const list = defineScript<[more: 0 | 1, records: string[]]>(common, listLua);
const survey = defineScript<[placed: string[], due: string[], pools: string[]] | null>(fenceLua, common, surveyLua);

/** With one record more, a page stays under the 4 MiB that gRPC clients accept. */
const MAX_PAGE_BYTES = 2 << 20;
const TIMERS_PER_SURVEY = 200;

/** What the reconciler has to work with, as of one moment. */
export interface Survey {
  placed: PlacedNode[];
  due: { kind: Kind; name: string }[];
  queuedPools: string[];
}

export class Store {
  private readonly keys: string[];

  constructor(private readonly redis: Redis) {
    this.keys = redisKeys(redis);
  }

  private readonly source = {
    read: batched((fields: string[]) => this.redis.run(read, this.keys, [FORMAT, ...fields])),
    takeNumber: () => this.nextNumber(null),
  };

  private readonly nextNumber = batched(async (callers: null[]) => {
    const first = Number(await this.redis.run(takeNumbers, this.keys, [FORMAT, callers.length]));
    return callers.map((_, i) => first + i);
  });

  async get<K extends Kind>(kind: K, name: string): Promise<RecordOf<K> | undefined> {
    return parseRecord(await this.source.read(fieldOf(kind, name))) as RecordOf<K> | undefined;
  }

  /** The records under a parent that come after the one of this name. */
  async list<K extends Kind>(kind: K, parent: Parent, after: string | undefined, limit: number) {
    const prefix = listPrefix(kind, parent);
    const from = after === undefined ? `[${prefix}` : `(${fieldOf(kind, after)}`;
    const [more, records] = await this.redis.run(list, this.keys, [
      FORMAT,
      from,
      `(${prefix}\x7f`,
      limit,
      MAX_PAGE_BYTES,
    ]);
    return { items: records.map(parseRecord) as RecordOf<K>[], more: more === 1 };
  }

  /** Runs `change` until it commits without a conflict. With a lease, it commits only while that holds. */
  async transact<T>(change: (tx: Transaction) => Promise<T>, lease?: Lease): Promise<{ result: T; wrote: boolean }> {
    for (;;) {
      const tx = new Transaction(this.source);
      let result: T;
      try {
        result = await change(tx);
      } catch (error) {
        // A refusal that rests on reads from different moments may be wrong.
        const refusal = isApiError(error) && !isOutage(error);
        if (refusal && tx.reads().length > 1 && !(await this.commit(tx, []))) continue;
        throw error;
      }
      const writes = tx.writes();
      if (writes.length === 0 || (await this.commit(tx, writes, lease))) return { result, wrote: writes.length > 0 };
    }
  }

  async survey(lease: Lease): Promise<Survey> {
    const args = [FORMAT, lease.token, Date.now(), TIMERS_PER_SURVEY];
    const reply = await this.redis.run(survey, [...this.keys, lease.key], args);
    if (reply === null) throw leaseExpired(lease.name);
    const [placed, due, queuedPools] = reply;
    return { placed: placed.map(parsePlaced), due: due.map(parseField), queuedPools };
  }

  async placed(): Promise<PlacedNode[]> {
    return (await this.redis.call((client) => client.hvals(redisKey(this.redis, "placed")))).map(parsePlaced);
  }

  /** The first in a pool's queue, and how many wait in all. */
  async queue(pool: string, limit: number) {
    const range = [redisKey(this.redis, "queue"), `[${pool}/`, `(${pool}0`] as const;
    const [members, length] = await Promise.all([
      this.redis.call((client) => client.zrangebylex(...range, "LIMIT", 0, limit)),
      this.redis.call((client) => client.zlexcount(...range)),
    ]);
    return { first: members.map(parseQueueMember), length };
  }

  /** Returns when a caller has changed something, or after a second. It blocks the connection that it is given. */
  static async nextChange(connection: Redis): Promise<void> {
    await connection.call((client) => client.blpop(redisKey(connection, "wake"), 1));
  }

  private async commit(tx: Transaction, writes: Write[], lease?: Lease): Promise<boolean> {
    const args = [FORMAT, lease?.token ?? "", JSON.stringify(tx.reads()), JSON.stringify(writes)];
    const outcome = await this.redis.run(commit, lease ? [...this.keys, lease.key] : this.keys, args);
    if (outcome === "fenced") throw leaseExpired(lease?.name ?? "");
    return outcome === "done";
  }
}

function parsePlaced(json: string): PlacedNode {
  return JSON.parse(json) as PlacedNode;
}
