import { defineScript, type Redis } from "@hexad/redis";
import { accountDigest } from "../accounts.ts";
import type { Catalog } from "../catalog.ts";
import { packIds, unpackIds } from "./ids.ts";
import addIdsLua from "./lua/add-ids.lua";
import idsLua from "./lua/ids.lua";
import removeIdsLua from "./lua/remove-ids.lua";

const addIds = defineScript<number>(idsLua, addIdsLua);
const removeIds = defineScript<null>(idsLua, removeIdsLua);

/** These bound one round trip, so that searches on the same connection wait only milliseconds behind bulk work. */
const PAIRS_PER_TRIP = 2000;
const BUCKETS_PER_TRIP = 16;

export type Holding = [field: string, ids: number[]];

/**
 * Maps fields, such as accounts, to lists of ids. They are spread over 2^bits Redis hashes by the leading bits of their
 * SHA-1, which keeps each small enough for Redis's compact encoding. Every command touches one key.
 */
export class Buckets {
  private constructor(
    private readonly redis: Redis,
    private readonly name: string,
    private readonly bits: number,
  ) {}

  /** Accounts, with the loads that they are in. */
  static accounts(redis: Redis, { contents }: Catalog): Buckets {
    return new Buckets(redis, "accounts", contents.accountBits);
  }

  /** Accounts, with the pastes that they are in. */
  static pastes(redis: Redis, { contents }: Catalog): Buckets {
    return new Buckets(redis, "pastes", contents.pasteBits);
  }

  /** The aliases of one domain, with the loads that they are in. */
  static aliases(redis: Redis, domain: string, bits: number): Buckets {
    return new Buckets(redis, `aliases:${domain}`, bits);
  }

  async get(field: string): Promise<number[]> {
    return unpackIds((await this.redis.call((client) => client.hget(this.keyOf(this.bucketOf(field)), field))) ?? "");
  }

  /** Gives each field its ids, unless it has one of `enough`. Returns how many fields gained one. */
  async add(pairs: [field: string, id: number][], enough: number[] = []): Promise<number> {
    // A field is written once however many ids it gets, or the work would grow with their square.
    const byField = new Map<string, Set<number>>();
    for (const [field, id] of pairs) byField.set(field, (byField.get(field) ?? new Set<number>()).add(id));
    const byBucket = new Map<number, string[]>();
    for (const [field, ids] of byField) {
      const bucket = this.bucketOf(field);
      const args = byBucket.get(bucket) ?? [];
      byBucket.set(bucket, args);
      args.push(field, packIds([...ids]));
    }

    const packedEnough = packIds(enough);
    let gained = 0;
    let trip: Promise<number>[] = [];
    let tripPairs = 0;
    const land = async () => {
      for (const count of await Promise.all(trip)) gained += count;
      [trip, tripPairs] = [[], 0];
    };
    for (const [bucket, args] of byBucket) {
      for (let at = 0; at < args.length; at += 2 * PAIRS_PER_TRIP) {
        const part = args.slice(at, at + 2 * PAIRS_PER_TRIP);
        trip.push(this.redis.run(addIds, [this.keyOf(bucket)], [packedEnough, ...part]));
        tripPairs += part.length / 2;
        if (tripPairs >= PAIRS_PER_TRIP) await land();
      }
    }
    await land();
    return gained;
  }

  /** Visits every field, a few buckets at a time. A field may come twice. */
  async scan(visit: (holdings: Holding[], key: string) => void | Promise<void>, signal?: AbortSignal): Promise<void> {
    const scanBucket = async (key: string) => {
      let cursor = "0";
      do {
        const [next, flat] = await this.redis.call((client) => client.hscan(key, cursor, "COUNT", 1000));
        const holdings: Holding[] = [];
        for (let i = 0; i < flat.length; i += 2) holdings.push([flat[i] ?? "", unpackIds(flat[i + 1] ?? "")]);
        if (holdings.length > 0) await visit(holdings, key);
        cursor = next;
      } while (cursor !== "0");
    };
    for (let first = 0; first < 2 ** this.bits; first += BUCKETS_PER_TRIP) {
      signal?.throwIfAborted();
      const length = Math.min(BUCKETS_PER_TRIP, 2 ** this.bits - first);
      await Promise.all(Array.from({ length }, (_, i) => scanBucket(this.keyOf(first + i))));
    }
  }

  /** Takes the ids from every field. It is safe beside readers and writers. */
  purge(ids: Set<number>, signal: AbortSignal): Promise<void> {
    return this.scan(async (holdings, key) => {
      const args = holdings.flatMap(([field, held]) => {
        const unwanted = held.filter((id) => ids.has(id));
        return unwanted.length > 0 ? [field, packIds(unwanted)] : [];
      });
      if (args.length > 0) await this.redis.run(removeIds, [key], args);
    }, signal);
  }

  private bucketOf(field: string): number {
    return Math.floor(parseInt(accountDigest(field).slice(0, 8), 16) / 2 ** (32 - this.bits));
  }

  /** The name holds the bits, so that buckets of two sizes can exist side by side while a store grows. */
  private keyOf(bucket: number): string {
    return this.redis.key(`${this.name}:${this.bits}:${bucket.toString(16)}`);
  }
}
