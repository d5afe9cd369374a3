import type { Redis } from "@hexad/redis";
import { EVERY_NAMESPACE, type Scope } from "../scope.ts";

/**
 * A datacenter's keys, in the order in which datacenter.lua names them. A member is `partition\0namespace\0key`.
 * Keys hold no control characters, so lists of members are joined by line feeds.
 */
const DATACENTER_KEYS = [
  /** Hash: the format, `position` (the last index), and what the sweep remembers. */
  "state",
  /** Hash: member → `createIndex modifyIndex lockIndex flags size session`. */
  "metas",
  /** Hash: member → value. */
  "values",
  /** Sorted set: the deleted members, scored by the index of their deletion. */
  "deleted-at",
  /** Sorted set: the members, all with score 0, so in byte order. */
  "order",
  /** Sorted set: the deleted members, in byte order. */
  "tombstones",
  /** Stream: for each index, the one before it and the `members` that changed or, past 1,000, the prefix that all are `under`. */
  "changes",
  /** Hash: scope and id → `index json`. */
  "sessions",
  /** Sorted set: the sessions that have a TTL, scored by when they end. */
  "deadlines",
  /** Sorted set: `session\0member` for each lock, in byte order. */
  "held",
  /** Sorted set: members, scored by when their lock-delay ends. */
  "delays",
] as const;

/** Stands among the members of a change record when a session started or ended. No member can equal it. */
export const SESSIONS_MEMBER = "sessions";

/** All keys share one hash slot, so that a write checks its ACL epoch and its scope in its own script. */
const TAG = "{kv}";

export function aclKey(redis: Redis, table: string): string {
  return redis.key(`${TAG}:acl:${table}`);
}

export function datacenterKey(redis: Redis, datacenter: string, name: (typeof DATACENTER_KEYS)[number]): string {
  return redis.key(`${TAG}:dc:${datacenter}:${name}`);
}

/** Reading single keys needs only so many of the KEYS, and each has a cost. */
export const KEYS_OF_A_KEY_READ = 5;

/** The KEYS of every script on a datacenter. */
export function datacenterKeys(redis: Redis, datacenter: string): string[] {
  return [
    aclKey(redis, "state"),
    ...DATACENTER_KEYS.map((name) => datacenterKey(redis, datacenter, name)),
    ...["scopes", "doomed"].map((table) => aclKey(redis, table)),
  ];
}

export function memberOf({ partition, namespace }: Scope, key = ""): string {
  return `${partition}\0${namespace}\0${key}`;
}

/** What the members of a scope start with. For every namespace, that is the partition alone. */
export function scopePrefix(scope: Scope): string {
  return scope.namespace === EVERY_NAMESPACE ? `${scope.partition}\0` : memberOf(scope);
}

export function splitMember(member: string): Scope & { key: string } {
  const first = member.indexOf("\0");
  const second = member.indexOf("\0", first + 1);
  return {
    partition: member.slice(0, first),
    namespace: member.slice(first + 1, second),
    key: member.slice(second + 1),
  };
}
