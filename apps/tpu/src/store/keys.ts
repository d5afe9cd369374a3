import type { Redis } from "@hexad/redis";
import { MAX_PRIORITY } from "../domain/catalog/schema.ts";
import { dueAt } from "../domain/due-times.ts";
import type { Kind, QueuePosition, StoredRecord } from "../domain/model.ts";
import { ALL, type Parent, partsOf } from "../domain/names.ts";
import type { Count, Counter, QueueEntry } from "../domain/tpu-store.ts";

export const FORMAT = 1;

/**
 * The first release reads the format as a number. At each commit it writes "1", and leaves the revision as it is. So the
 * revision holds only while this spelling is stored.
 */
export const FORMAT_WITH_REVISION = `0${FORMAT}`;

/** Every script takes all of these, in this order. */
const KEYS = [
  "meta", // hash: the format, the revision, the last sequence number, and how often each queue has changed
  "records", // hash: JSON by field
  "names", // sorted by name: the fields that lists show
  "due", // sorted by time: the fields that the reconciler must look at, 0 for "at every pass"
  "queue", // sorted by name: <pool>/<rank>/<field>
  "placed", // hash: a PlacedNode by field
  "wake", // list: has an element when something has changed
  "counts", // hash: a number by <counter>/<pool>/<project>
] as const;

export type KeyName = (typeof KEYS)[number];
export type Write = [command: string, key: KeyName, ...args: string[]];

export function redisKey(redis: Redis, name: KeyName): string {
  return redis.key(`{tpu}:${name}`);
}

export function redisKeys(redis: Redis): string[] {
  return KEYS.map((name) => redisKey(redis, name));
}

/** The kind comes first, so that each list is one range. */
export function fieldOf(kind: Kind, name: string): string {
  const { project, location, id } = partsOf(name);
  return `${kind}/${project}/${location}/${id}`;
}

export function parseField(field: string): { kind: Kind; name: string } {
  const [kind, project = "", location = "", id = ""] = field.split("/") as [Kind, ...string[]];
  return { kind, name: `projects/${project}/locations/${location}/${kind}/${id}` };
}

export function listPrefix(kind: Kind, { project, location }: Parent): string {
  if (project === ALL) return `${kind}/`;
  return location === ALL ? `${kind}/${project}/` : `${kind}/${project}/${location}/`;
}

/**
 * Members sort by priority and then by ticket. Priority 0 has no prefix, as in the first release, and so the prefixes of
 * the others start with a character that sorts before or after the digits.
 */
export function queueMember({ pool, number, priority = 0 }: QueuePosition, field: string): string {
  const prefix = `${priority > 0 ? "+" : "~"}${String(MAX_PRIORITY - priority).padStart(7, "0")}.`;
  return `${pool}/${priority === 0 ? "" : prefix}${String(number).padStart(17, "0")}/${field}`;
}

export function parseQueueMember(member: string): QueueEntry {
  const [pool = "", rank = ""] = member.split("/", 2);
  const priority = rank.includes(".") ? MAX_PRIORITY - Number(rank.slice(1, 8)) : 0;
  const { kind, name } = parseField(member.slice(pool.length + rank.length + 2));
  return { kind, name, ticket: { pool, number: Number(rank.slice(-17)), priority } };
}

export function countWrite({ counter, pool, project, value }: Count): Write {
  return ["HINCRBY", "counts", `${counter}/${pool}/${project}`, String(value)];
}

export function parseCount(field: string, value: number): Count {
  const [counter, pool = "", project = ""] = field.split("/") as [Counter, ...string[]];
  return { counter, pool, project, value };
}

/** The writes that take a record and its index entries from one value to another. */
export function writesFor(field: string, before: StoredRecord | undefined, after: StoredRecord | undefined): Write[] {
  const old = before ? entriesOf(field, before) : [];
  return [...old.map(({ remove }) => remove), ...(after ? entriesOf(field, after) : []).map(({ add }) => add)];
}

function entriesOf(field: string, record: StoredRecord): { add: Write; remove: Write }[] {
  const inHash = (key: KeyName, value: object) => ({
    add: ["HSET", key, field, JSON.stringify(value)] as Write,
    remove: ["HDEL", key, field] as Write,
  });
  const inSet = (key: KeyName, member: string, score = 0) => ({
    add: ["ZADD", key, String(score), member] as Write,
    remove: ["ZREM", key, member] as Write,
  });

  const entries = [inHash("records", record)];
  const listed = record.kind === "operations" ? !record.hidden : !["receipts", "waits"].includes(record.kind);
  if (listed) entries.push(inSet("names", field));
  const due = dueAt(record);
  if (due !== undefined) entries.push(inSet("due", field, due));
  if ("ticket" in record && record.ticket) {
    const changed: Write = ["HINCRBY", "meta", `queue/${record.ticket.pool}`, "1"];
    entries.push(inSet("queue", queueMember(record.ticket, field)), { add: changed, remove: changed });
  }
  if (record.kind === "nodes" && record.placement) {
    entries.push(inHash("placed", { ...record.placement, name: record.name, state: record.state }));
  }
  return entries;
}
