import { setTimeout as sleep } from "node:timers/promises";
import { defineScript, type Redis, sharedRead } from "@hexad/redis";
import { keptChanging } from "../errors.ts";
import type { Scope } from "../scope.ts";
import type { Confirm } from "./durability.ts";
import { aclKey, memberOf } from "./layout.ts";
import aclLua from "./lua/acl.lua";
import editAclLua from "./lua/edit-acl.lua";
import readAclEpochLua from "./lua/read-acl-epoch.lua";
import readCredentialLua from "./lua/read-credential.lua";

const readEpoch = defineScript<[epoch: number, nextIndex: number]>(aclLua, readAclEpochLua);
const readCredential = defineScript<[epoch: number, token: string, policies: string[]]>(aclLua, readCredentialLua);
const edit = defineScript<number>(aclLua, editAclLua);

const MAX_ATTEMPTS = 30;

export interface StoredRecord extends Scope {
  description: string;
  createIndex: number;
  modifyIndex: number;
}

export interface StoredPolicy extends StoredRecord {
  id: string;
  name: string;
  rules: string;
  datacenters: string[];
}

export interface StoredToken extends StoredRecord {
  accessorId: string;
  /** Of its secret. The built-in tokens have none. */
  digest: string;
  policyIds: string[];
  /** The one datacenter in which it works. */
  localTo?: string;
  createdMs: number;
  expiresMs?: number;
}

/** The hashes that all datacenters share. Records are kept as JSON. */
interface Tables {
  /** By digest: the accessor id. */
  secrets: string;
  /** By accessor id. */
  tokens: StoredToken;
  /** By id. */
  policies: StoredPolicy;
  /** By scope and name: the id. */
  names: string;
  /** By scope. A partition is its default namespace. */
  scopes: StoredRecord;
  /** By what their members start with: deleted scopes that may still hold keys or sessions. */
  doomed: string;
}

const TABLES = ["secrets", "tokens", "policies", "names", "scopes", "doomed"] as const;

/** Sets a field or, without a value, deletes it. */
export type Edit = { [Table in keyof Tables]: [table: Table, field: string, value?: Tables[Table]] }[keyof Tables];

export function policyDeletion(policy: StoredPolicy): Edit[] {
  return [
    ["policies", policy.id],
    ["names", memberOf(policy, policy.name)],
  ];
}

export function tokenDeletion(token: StoredToken): Edit[] {
  return [
    ["tokens", token.accessorId],
    ["secrets", token.digest],
  ];
}

export interface Credential {
  epoch: number;
  token: StoredToken | undefined;
  policies: StoredPolicy[];
}

/** Tokens, policies and scopes. Every change moves one epoch, by which replicas know that what they hold is current. */
export class AclStore {
  private readonly keys: string[];
  private lastChange: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly redis: Redis,
    private readonly confirm: Confirm,
  ) {
    this.keys = ["state", ...TABLES].map((table) => aclKey(redis, table));
  }

  readonly epoch = sharedRead(async () => (await this.redis.run(readEpoch, this.keys))[0]);

  async credential(by: { digest: string } | { accessorId: string }): Promise<Credential> {
    const args = "digest" in by ? [by.digest] : ["", by.accessorId];
    const [epoch, token, policies] = await this.redis.run(readCredential, this.keys, args);
    return {
      epoch,
      token: token === "" ? undefined : decode("tokens", token),
      policies: policies.map((policy) => decode("policies", policy)),
    };
  }

  async get<Table extends keyof Tables>(table: Table, field: string): Promise<Tables[Table] | undefined> {
    const text = await this.redis.call((client) => client.hget(aclKey(this.redis, table), field));
    return text === null ? undefined : decode(table, text);
  }

  count(table: keyof Tables): Promise<number> {
    return this.redis.call((client) => client.hlen(aclKey(this.redis, table)));
  }

  /** Read in steps: it has every field that was there throughout. */
  async all<Table extends keyof Tables>(table: Table): Promise<Map<string, Tables[Table]>> {
    const found = new Map<string, Tables[Table]>();
    let cursor = "0";
    do {
      const [next, pairs] = await this.redis.call((client) =>
        client.hscan(aclKey(this.redis, table), cursor, "COUNT", 200),
      );
      for (let i = 0; i < pairs.length; i += 2) found.set(pairs[i] ?? "", decode(table, pairs[i + 1] ?? ""));
      cursor = next;
    } while (cursor !== "0");
    return found;
  }

  /**
   * Runs `plan`, which reads what it needs, and applies its edits if nothing changed meanwhile; otherwise runs it
   * again. A replica's changes take turns, so only those of other replicas can collide.
   */
  change<Result>(plan: (index: number) => Promise<{ edits: Edit[]; result: Result }>): Promise<Result> {
    const change = this.lastChange.then(async () => {
      for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        const [epoch, index] = await this.redis.run(readEpoch, this.keys);
        const { edits, result } = await plan(index);
        if (edits.length === 0) return result;
        if ((await this.redis.run(edit, this.keys, [epoch, index, ...edits.flatMap(argumentsOf)])) === 1) {
          await this.confirm();
          return result;
        }
        await sleep(Math.random() * attempt * 5);
      }
      throw keptChanging();
    });
    this.lastChange = change.catch(() => undefined);
    return change;
  }
}

function argumentsOf([table, field, value = ""]: Edit): (string | number)[] {
  // KEYS counts from 1, and starts with the state.
  return [TABLES.indexOf(table) + 2, field, typeof value === "string" ? value : JSON.stringify(value)];
}

function decode<Table extends keyof Tables>(table: Table, text: string): Tables[Table] {
  const holdsRecords = table === "tokens" || table === "policies" || table === "scopes";
  return (holdsRecords ? JSON.parse(text) : text) as Tables[Table];
}
