import type { AclStore, Usage } from "./acl-store.ts";
import type { Room } from "./room.ts";
import type { LiveRow, Row, RowList } from "./row-list.ts";
import { EVERY_NAMESPACE, type KeyAddress, type Scope } from "./scope.ts";
import type { SessionStore } from "./session-store.ts";
import type { StoreContents } from "./store-contents.ts";

/**
 * Everything that kv keeps. A read sees every write that was acknowledged before the read was called, and a write is
 * acknowledged only once it is stored. Every implementation must pass store/testing/store-suite.ts.
 */
export interface KvStore {
  readonly acls: AclStore;
  /** Each datacenter has its own keys, sessions and index. */
  datacenter(name: string): DatacenterStore;
  /** The ACLs and these datacenters at one moment. Throws SNAPSHOT_TOO_LARGE past MAX_CONTENTS, or NeedsRoom. */
  contents(datacenters: string[], room: Room): Promise<StoreContents>;
  /**
   * Makes the ACLs and the datacenters that it names equal to the contents, all at once. To readers it is a write like
   * any other: an entry that differs gets a new index, which is above all in the contents, and the rest keep theirs.
   */
  replace(contents: StoreContents): Promise<void>;
  /** Throws if the store cannot be used, as when a later release wrote it. */
  check(): Promise<void>;
  /** Whether a write would be accepted now. It does not throw. */
  takesWrites(): Promise<boolean>;
  /** Tells each datacenter's listener of its changes until the signal aborts. It recovers from failures by itself. */
  follow(listeners: Map<string, ChangeListener>, signal: AbortSignal, onError: (error: unknown) => void): Promise<void>;
  /** Whether an error means only that the store is away for now. */
  isOutage(error: unknown): boolean;
  /** Ends its own connections and timers, if it has any. Calls that are waiting then fail. */
  close?(): void;
}

/** Keys are ordered by their UTF-8 bytes. Indexes only rise, and an empty store is at index 1. */
export interface DatacenterStore {
  readonly sessions: SessionStore;
  /** Only a store of which each replica has a copy offers it. */
  readonly stale?: StaleStore;

  /** One key, present or not, as it was at some moment after `since`. That is a `performance.now()`, by default now. */
  get(scope: Scope, key: string, since?: number): Promise<FoundKey>;
  /** Says that a `get` will probably follow, for a request that has just arrived. */
  expectGet?(): void;
  /** The next entries of one namespace. A store may return fewer than `limit`, but at least one if any remain. */
  range(range: Range, after?: Cursor, limit?: number): Promise<RangePart>;
  /**
   * A whole range at one moment. Throws ANSWER_TOO_LARGE past the store's limits. It should throw NeedsRoom rather than
   * load much more than the caller has room for.
   */
  snapshot(range: Range, room?: Room): Promise<Snapshot>;
  /** The next keys that changed after an index. Undefined if the history cannot tell which did. */
  changes(range: Range, afterIndex: number): Promise<Changes | undefined>;
  /** Of a namespace that has a quota. For any other a store may give undefined. */
  usage(scope: Scope): Promise<Usage | undefined>;

  /**
   * Applies all the operations under one index, or none. Throws SCOPE_UNKNOWN, QUOTA_EXCEEDED, TOO_MANY_KEYS or
   * ANSWER_TOO_LARGE. It should throw NeedsRoom, and apply none, if the caller has no room for the results.
   */
  transact(operations: TxnOp[], room?: Room): Promise<TxnOutcome>;
  /** A transaction of one write, without results. Given an ACL epoch, it throws AclChanged if that has passed. */
  write(operation: TxnOp, aclEpoch?: number): Promise<TxnOutcome>;

  /** Ends overdue sessions, and drops history that is older than `historyMs`. Returns whether there is more to do. */
  sweep(historyMs: number): Promise<boolean>;
  /** Removes some keys or sessions of a scope that is among the `deletedScopes`. Returns whether there may be more. */
  purge(scope: Scope): Promise<boolean>;
}

/** The same datacenter, whose reads are answered at once from this replica's copy, and may miss the latest writes. */
export interface StaleStore extends DatacenterStore {
  aclEpoch(): Promise<number>;
  staleness(): Staleness;
}

export interface Staleness {
  knownLeader: boolean;
  /** The copy has every write that was acknowledged more than so long ago. */
  lastContactMs: number;
}

export interface StoreLimits {
  maxListKeys: number;
  maxListBytes: number;
  maxDeleteKeys: number;
}

/** The state of the store that a read saw. */
export interface Revision {
  /** The index of the datacenter's last change. */
  index: number;
  /** The highest index whose tombstone has been dropped. */
  reaped: number;
  aclEpoch: number;
}

/** The index of something that has neither entries nor tombstones: no forgotten deletion lies above it. */
export function emptyIndex({ reaped }: Revision): number {
  return Math.max(reaped, 1);
}

export interface FoundKey {
  revision: Revision;
  row: Row;
}

/** The keys under a prefix. For a snapshot, the namespace may be "*". */
export interface Range {
  scope: Scope;
  prefix: string;
  withValues: boolean;
}

export function spansScopes({ scope }: Range): boolean {
  return scope.namespace === EVERY_NAMESPACE;
}

/** The default and the highest `limit` of a range read. */
export const MAX_RANGE_ROWS = 1000;

/** A read goes on after this key or, with `skipTree`, after all keys that start with it. */
export interface Cursor {
  key: string;
  skipTree?: boolean;
}

export interface RangePart {
  revision: Revision;
  rows: LiveRow[];
  /** How many entries of the range follow these. */
  remaining: number;
}

export interface Snapshot {
  revision: Revision;
  /** The index of the range's last change, deletions included. */
  index: number;
  /** Callers share what they derive from it, so a store should return the same object while the range is unchanged. */
  rows: RowList;
}

export interface Changes {
  revision: Revision;
  /** The changed keys as they are at the revision. */
  rows: Row[];
  /** The index to go on from. Once it is the revision's, every change has been seen. */
  reached: number;
}

/** Stands among the changed keys when a session started or ended. */
export const SESSIONS = "sessions";

export interface ChangeListener {
  /** The next change after the one that it last heard of. Returns whether anyone was waiting for it. */
  changed(index: number, subjects: Iterable<KeyAddress | typeof SESSIONS>): boolean;
  /** Anything may have changed, even backwards. Changes go on from this index. */
  restarted(index: number): void;
}

/** Consul's verbs, and two that keep an operation's place: "skip" does nothing, and "unknown" fails. */
export type TxnVerb =
  | ("set" | "cas" | "lock" | "unlock" | "delete" | "delete-cas" | "delete-tree")
  | ("get" | "get-or-empty" | "get-tree" | "check-index" | "check-session" | "check-not-exists")
  | ("skip" | "unknown");

export interface TxnOp extends KeyAddress {
  verb: TxnVerb;
  value?: Uint8Array;
  flags?: bigint;
  index?: bigint;
  session?: string;
}

export type FailureReason =
  | "UNKNOWN_VERB"
  | "KEY_ABSENT"
  | "KEY_EXISTS"
  | "INDEX_STALE"
  | "SESSION_MISSING"
  | "INVALID_SESSION"
  | "LOCK_HELD"
  | "LOCK_DELAYED"
  | "NOT_HOLDER";

export interface TxnOutcome {
  /** If there are any, nothing was written. */
  failures: { opIndex: number; reason: FailureReason }[];
  /** The index of the change, or 0 if nothing changed. A `write` that left its key as it was gives the key's index. */
  index: number;
  /** In the order of the operations, and then of the keys. Only the `get` verbs report values. */
  results: LiveRow[];
}

/** Tokens or policies changed after a write was authorised. Nothing was written. */
export class AclChanged extends Error {}
