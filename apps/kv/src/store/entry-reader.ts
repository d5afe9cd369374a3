import { defineScript, type Redis } from "@hexad/redis";
import { EVERY_NAMESPACE, type Scope } from "../scope.ts";
import { HeadProbe } from "./head-probe.ts";
import { datacenterKeys, KEYS_OF_A_KEY_READ, scopePrefix } from "./layout.ts";
import datacenterLua from "./lua/datacenter.lua";
import readChangesLua from "./lua/read-changes.lua";
import readHeadLua from "./lua/read-head.lua";
import readKeysLua from "./lua/read-keys.lua";
import readRangeLua from "./lua/read-range.lua";
import readScopesLua from "./lua/read-scopes.lua";
import readTombstonesLua from "./lua/read-tombstones.lua";
import {
  type Head,
  isLive,
  type PackedHead,
  type PackedRows,
  type Row,
  ROW_OVERHEAD_BYTES,
  unpackHead,
  unpackRows,
} from "./rows.ts";

const readHead = defineScript<PackedHead>(datacenterLua, readHeadLua);
const readKeys = defineScript<[PackedHead, PackedRows?]>(datacenterLua, readKeysLua);
const readRange = defineScript<[PackedHead, pieces: Buffer[][], remaining: number]>(datacenterLua, readRangeLua);
const readTombstones = defineScript<[PackedHead, highest: number, next: Buffer]>(datacenterLua, readTombstonesLua);
const readScopes = defineScript<[PackedHead, scopes: string[]]>(datacenterLua, readScopesLua);
const readChanges = defineScript<[PackedHead, PackedRows?, number?]>(datacenterLua, readChangesLua);

/** What one script reads at most, so that it holds Redis for milliseconds. */
export const STEP_ROWS = 1000;
const STEP_BYTES = 1 << 20;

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
  readonly probe: HeadProbe;
  private readonly redisKeys: string[];

  constructor(
    private readonly redis: Redis,
    datacenter: string,
  ) {
    this.redisKeys = datacenterKeys(redis, datacenter);
    this.probe = new HeadProbe(redis, datacenter);
  }

  async head(): Promise<Head> {
    return unpackHead(await this.redis.run(readHead, this.redisKeys));
  }

  /**
   * Some keys, present or not, with the memory that keeping them would take. Those that are `known` from an earlier
   * head are read as well if the store has changed since.
   */
  async keys(members: string[], known?: { head: Head; rows: Row[] }) {
    const { position = 0, reaped = 0 } = known?.head ?? {};
    const args = [members.join("\n"), known?.rows.map(({ member }) => member).join("\n") ?? "", position, reaped];
    const [moment, packed] = await this.redis.runBatch(readKeys, this.redisKeys.slice(0, KEYS_OF_A_KEY_READ), args);
    const head = unpackHead(moment);
    this.probe.saw(head);
    if (packed === undefined) return { head, rows: [], bytes: 0 };
    const rows = unpackRows(packed);
    const [names, , values] = packed;
    // The values keep alive all that they arrived with, and each row may keep its JSON.
    const bytes = values.buffer.byteLength + 3 * values.length + 6 * names.length + rows.length * ROW_OVERHEAD_BYTES;
    return { head, rows, bytes };
  }

  /** The next entries whose members start with `start`, and how many follow them. */
  async entries(range: Range, start: string, after?: Cursor, maxRows = STEP_ROWS) {
    const { head, packed, remaining } = await this.packedEntries(range, start, after, maxRows);
    return { head, rows: unpackRows(packed, spansScopes(range)).filter(isLive), remaining };
  }

  async packedEntries(range: Range, start: string, after?: Cursor, maxRows = STEP_ROWS) {
    const args = [start, lowerBound(start, after), maxRows, range.withValues ? STEP_BYTES : 0];
    const [head, pieces, remaining] = await this.redis.runBatch(readRange, this.redisKeys, args);
    const packed = pieces.map((parts) => Buffer.concat(parts)) as PackedRows;
    return { head: unpackHead(head), packed, remaining };
  }

  /** The highest index among the next tombstones whose members start with `start`. */
  async tombstones(start: string, after?: Cursor): Promise<{ head: Head; highest: number; next?: Cursor }> {
    const [head, highest, member] = await this.redis.runBatch(readTombstones, this.redisKeys, [
      start,
      lowerBound(start, after),
    ]);
    return { head: unpackHead(head), highest, next: member.length === 0 ? undefined : { member: member.toString() } };
  }

  /** What the range's members start with in each namespace that has any, in order. */
  async starts({ scope, prefix }: Range): Promise<{ head: Head; starts: string[] }> {
    const [head, scopes] = await this.redis.run(readScopes, this.redisKeys, [scopePrefix(scope)]);
    return { head: unpackHead(head), starts: [...new Set(scopes)].sort().map((start) => start + prefix) };
  }

  /**
   * The next keys of the range that changed after an index, as they are now. Once `reached` is the head's position,
   * all have been seen. Undefined: the history does not go on from that index, or has a change too large to list.
   */
  async changes(range: Range, afterIndex: number, maxRecords = STEP_ROWS) {
    const args = [afterIndex, scopePrefix(range.scope), range.prefix, maxRecords, range.withValues ? STEP_BYTES : 0];
    const [moment, rows, reached] = await this.redis.runBatch(readChanges, this.redisKeys, args);
    const head = unpackHead(moment);
    this.probe.saw(head);
    if (rows === undefined || reached === undefined) return undefined;
    return { head, rows: unpackRows(rows, spansScopes(range)), reached };
  }
}

export function spansScopes({ scope }: Range): boolean {
  return scope.namespace === EVERY_NAMESPACE;
}

function lowerBound(start: string, after: Cursor | undefined): string | Buffer {
  if (after === undefined) return `[${start}`;
  return after.skipTree ? Buffer.concat([Buffer.from(`(${after.member}`), Buffer.of(0xff)]) : `(${after.member}`;
}
