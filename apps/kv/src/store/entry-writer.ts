import { batched, defineScript, type Redis } from "@hexad/redis";
import { answerTooLarge, scopeUnknown, tooManyKeys } from "../errors.ts";
import type { Confirm } from "./durability.ts";
import { datacenterKeys } from "./layout.ts";
import changesLua from "./lua/changes.lua";
import datacenterLua from "./lua/datacenter.lua";
import draftLua from "./lua/draft.lua";
import expireSessionsLua from "./lua/expire-sessions.lua";
import purgeLua from "./lua/purge.lua";
import sessionsLua from "./lua/sessions.lua";
import sweepLua from "./lua/sweep.lua";
import transactLua from "./lua/transact.lua";
import verbsLua from "./lua/verbs.lua";
import { type PlainPut, type PutReply, sendPlainPuts } from "./plain-puts.ts";
import { isLive, type LiveRow, type PackedRows, unpackRows } from "./rows.ts";

type Reply =
  Buffer | [failures: [step: number, reason: Buffer][], index?: number, owners?: number[], rows?: PackedRows];

const transact = defineScript<Reply[]>(datacenterLua, changesLua, draftLua, sessionsLua, verbsLua, transactLua);
const sweep = defineScript<number>(datacenterLua, changesLua, draftLua, sessionsLua, sweepLua);
const expireSessions = defineScript<number>(datacenterLua, changesLua, draftLua, sessionsLua, expireSessionsLua);
const purge = defineScript<number>(datacenterLua, changesLua, draftLua, sessionsLua, purgeLua);

/** A transaction reads in one script, which nothing can interrupt. */
const MAX_READ_ROWS = 10_000;
const MAX_READ_BYTES = 32 << 20;

/** Only small writes share a script, so that no script grows long. */
const MAX_SHARED_VALUE_BYTES = 16 << 10;
const WRITES_PER_SCRIPT = 256;

/** An operation as verbs.lua takes it. */
export interface Step {
  verb: string;
  member: string;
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

export interface Outcome {
  /** If there are any, nothing was written. */
  failures: { step: number; reason: FailureReason }[];
  index: number;
  results: { step: number; row: LiveRow }[];
}

/** Tokens or policies changed after the write was authorised. Nothing was written. */
export class AclChanged extends Error {}

type Argument = string | number | Buffer;

/** Changes one datacenter's entries. */
export class EntryWriter {
  private readonly keys: string[];

  constructor(
    private readonly redis: Redis,
    datacenter: string,
    private readonly confirm: Confirm,
    private readonly maxDeleteKeys: number,
  ) {
    this.keys = datacenterKeys(redis, datacenter);
  }

  /** One operation, without its results. With an epoch, it is refused if the ACLs have changed since. */
  async write(step: Step, aclEpoch = 0): Promise<Outcome> {
    const { verb, member, value, flags = 0n } = step;
    const small = verb !== "delete-tree" && (value?.length ?? 0) <= MAX_SHARED_VALUE_BYTES;
    if (small && verb === "set" && value) {
      const reply = await this.putWithOthers({ member, value, flags, aclEpoch });
      if (typeof reply !== "number") throw this.refusal(String(reply));
      return { failures: [], index: reply, results: [] };
    }
    const args = [aclEpoch, 0, 1, ...argumentsOf(step)];
    return this.outcomeOf(small ? await this.sendWithOthers(args) : (await this.send([args]))[0]);
  }

  async transact(steps: Step[]): Promise<Outcome> {
    const [reply] = await this.send([[0, 1, steps.length, ...steps.flatMap(argumentsOf)]]);
    return this.outcomeOf(reply);
  }

  /** Ends overdue sessions and drops old history. Returns whether there is more to do. */
  async sweep(historyMs: number): Promise<boolean> {
    const more = await Promise.all([
      this.redis.run(sweep, this.keys, [historyMs]),
      this.redis.run(expireSessions, this.keys),
    ]);
    return more.includes(1);
  }

  /** Removes a part of what deleted scopes hold. Returns whether there may be more. */
  async purge(scopePrefix: string): Promise<boolean> {
    return (await this.redis.run(purge, this.keys, [scopePrefix])) > 0;
  }

  private readonly sendWithOthers = inScripts((writes: Argument[][]) => this.send(writes));

  private readonly putWithOthers = inScripts(async (puts: PlainPut[]): Promise<PutReply[]> => {
    const replies = await sendPlainPuts(this.redis, this.keys, puts);
    await this.confirm();
    return replies;
  });

  private async send(transactions: Argument[][]): Promise<Reply[]> {
    const args = ([this.maxDeleteKeys, MAX_READ_ROWS, MAX_READ_BYTES] as Argument[]).concat(...transactions);
    const replies = await this.redis.runForBytes(transact, this.keys, args);
    await this.confirm();
    return replies;
  }

  private outcomeOf(reply: Reply | undefined): Outcome {
    if (!Array.isArray(reply)) throw this.refusal(String(reply));
    const [failures, index = 0, owners = [], rows] = reply;
    return {
      failures: failures.map(([step, reason]) => ({ step, reason: reason.toString() as FailureReason })),
      index,
      results: (rows ? unpackRows(rows).filter(isLive) : []).map((row, i) => ({ step: owners[i] ?? 0, row })),
    };
  }

  private refusal(reason: string): Error {
    if (reason === "ACL_CHANGED") return new AclChanged();
    if (reason === "SCOPE_UNKNOWN") return scopeUnknown();
    if (reason === "TOO_MANY_KEYS") return tooManyKeys(this.maxDeleteKeys);
    if (reason === "ANSWER_TOO_LARGE") return answerTooLarge(MAX_READ_ROWS, MAX_READ_BYTES);
    return new Error(`a transaction got the unknown reply ${reason}`);
  }
}

/** The writes of one turn go together, in as few scripts as may hold them. */
function inScripts<Write, Answer>(send: (writes: Write[]) => Promise<Answer[]>): (write: Write) => Promise<Answer> {
  return batched(async (writes: Write[]) => {
    if (writes.length <= WRITES_PER_SCRIPT) return await send(writes);
    const scripts: Promise<Answer[]>[] = [];
    for (let from = 0; from < writes.length; from += WRITES_PER_SCRIPT) {
      scripts.push(send(writes.slice(from, from + WRITES_PER_SCRIPT)));
    }
    return (await Promise.all(scripts)).flat();
  });
}

function argumentsOf({ verb, member, value, flags = 0n, index = 0n, session = "" }: Step): Argument[] {
  // The client would send any other Uint8Array as text.
  const bytes = value ? Buffer.from(value.buffer, value.byteOffset, value.length) : "";
  return [verb, member, bytes, String(flags), String(index), session];
}
