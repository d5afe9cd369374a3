import { batched, defineScript, type Redis } from "@hexad/redis";
import { EVERY_NAMESPACE, type Scope } from "../scope.ts";
import { datacenterKeys, scopePrefix } from "./layout.ts";
import datacenterLua from "./lua/datacenter.lua";
import readChangesLua from "./lua/read-changes.lua";
import readHeadLua from "./lua/read-head.lua";
import readKeysLua from "./lua/read-keys.lua";
import readRangeLua from "./lua/read-range.lua";
import readScopesLua from "./lua/read-scopes.lua";
import readTombstonesLua from "./lua/read-tombstones.lua";
import { type Head, isLive, type PackedHead, type PackedRows, type Row, unpackHead, unpackRows } from "./rows.ts";

const readHead = defineScript<PackedHead>(datacenterLua, readHeadLua);
const readKeys = defineScript<[PackedHead, PackedRows]>(datacenterLua, readKeysLua);
const readRange = defineScript<[PackedHead, PackedRows, remaining: number]>(datacenterLua, readRangeLua);
const readTombstones = defineScript<[PackedHead, highest: number, next: string]>(datacenterLua, readTombstonesLua);
const readScopes = defineScript<[PackedHead, scopes: string[]]>(datacenterLua, readScopesLua);
const readChanges = defineScript<[PackedHead, PackedRows?, number?]>(datacenterLua, readChangesLua);

/** What one script reads at most, so that it holds Redis for milliseconds. */
export const STEP_ROWS = 1000;
const STEP_BYTES = 1 << 20;
const KEYS_PER_SCRIPT = 64;

/** The keys under a prefix. */
export interface Range {
  scope: Scope;
  prefix: string;
  withValues: boolean;
}

/** Where a step starts: after a member, or after all that start with it. */
export interface Cursor {
  member: string;
  skipTree?: boolean;
}

/** Single reads of one datacenter's entries. Each is one script, and so true of one moment. */
export class EntryReader {
  private readonly keys: string[];

  constructor(
    private readonly redis: Redis,
    datacenter: string,
  ) {
    this.keys = datacenterKeys(redis, datacenter);
  }

  async head(): Promise<Head> {
    return unpackHead(await this.redis.run(readHead, this.keys));
  }

  /** Callers that ask for one member together get the same objects, so a crowd of watchers costs one read. */
  readonly key = batched(async (members: string[]) => {
    const distinct = [...new Set(members)];
    const found = new Map<string, { head: Head; row: Row }>();
    for (let from = 0; from < distinct.length; from += KEYS_PER_SCRIPT) {
      const some = distinct.slice(from, from + KEYS_PER_SCRIPT);
      const [packedHead, rows] = await this.redis.runForBytes(readKeys, this.keys, some);
      const head = unpackHead(packedHead);
      for (const row of unpackRows(rows)) found.set(row.member, { head, row });
    }
    return members.map((member) => found.get(member) as { head: Head; row: Row });
  });

  /** The next entries whose members start with `start`, and how many follow them. */
  async entries(range: Range, start: string, after?: Cursor, maxRows = STEP_ROWS) {
    const args = [start, lowerBound(start, after), maxRows, range.withValues ? STEP_BYTES : 0];
    const [head, rows, remaining] = await this.redis.runForBytes(readRange, this.keys, args);
    return { head: unpackHead(head), rows: unpackRows(rows, spansScopes(range)).filter(isLive), remaining };
  }

  /** The highest index among the next tombstones whose members start with `start`. */
  async tombstones(start: string, after?: Cursor): Promise<{ head: Head; highest: number; next?: Cursor }> {
    const [head, highest, member] = await this.redis.run(readTombstones, this.keys, [start, lowerBound(start, after)]);
    return { head: unpackHead(head), highest, next: member === "" ? undefined : { member } };
  }

  /** What the range's members start with in each namespace that has any, in order. */
  async starts({ scope, prefix }: Range): Promise<{ head: Head; starts: string[] }> {
    const [head, scopes] = await this.redis.run(readScopes, this.keys, [scopePrefix(scope)]);
    return { head: unpackHead(head), starts: [...new Set(scopes)].sort().map((start) => start + prefix) };
  }

  /**
   * The next keys of the range that changed after an index, as they are now. Once `reached` is the head's position,
   * all have been seen. Undefined: the history does not go on from that index, or has a change too large to list.
   */
  async changes(range: Range, afterIndex: number, maxRecords = STEP_ROWS) {
    const args = [afterIndex, scopePrefix(range.scope), range.prefix, maxRecords, range.withValues ? STEP_BYTES : 0];
    const [head, rows, reached] = await this.redis.runForBytes(readChanges, this.keys, args);
    if (rows === undefined || reached === undefined) return undefined;
    return { head: unpackHead(head), rows: unpackRows(rows, spansScopes(range)), reached };
  }
}

export function spansScopes({ scope }: Range): boolean {
  return scope.namespace === EVERY_NAMESPACE;
}

function lowerBound(start: string, after: Cursor | undefined): string | Buffer {
  if (after === undefined) return `[${start}`;
  return after.skipTree ? Buffer.concat([Buffer.from(`(${after.member}`), Buffer.of(0xff)]) : `(${after.member}`;
}
