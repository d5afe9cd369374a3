import { defineScript, type Redis, sharedRead } from "@hexad/redis";
import { scopeUnknown, tooMany } from "../errors.ts";
import type { Scope } from "../scope.ts";
import type { Confirm } from "./durability.ts";
import { datacenterKeys, memberOf } from "./layout.ts";
import changesLua from "./lua/changes.lua";
import createSessionLua from "./lua/create-session.lua";
import datacenterLua from "./lua/datacenter.lua";
import destroySessionLua from "./lua/destroy-session.lua";
import draftLua from "./lua/draft.lua";
import readSessionsLua from "./lua/read-sessions.lua";
import renewSessionLua from "./lua/renew-session.lua";
import sessionsLua from "./lua/sessions.lua";

const read = defineScript<[index: number, records: string[]]>(datacenterLua, readSessionsLua);
const create = defineScript<number | string>(datacenterLua, changesLua, draftLua, sessionsLua, createSessionLua);
const renew = defineScript<number>(datacenterLua, changesLua, draftLua, sessionsLua, renewSessionLua);
const destroy = defineScript<null>(datacenterLua, changesLua, draftLua, sessionsLua, destroySessionLua);

/** Per datacenter. A listing reads them all in one script. */
const MAX_SESSIONS = 100_000;

export interface SessionTerms extends Scope {
  id: string;
  name: string;
  node: string;
  /** As the caller gave them. */
  ttl: string;
  lockDelayNanos: number;
  /** As the scripts apply them. A life of 0 never ends. */
  lifeMs: number;
  delayMs: number;
  deletesKeys: boolean;
}

export interface StoredSession extends SessionTerms {
  index: number;
}

export interface SessionList {
  /** That of the last start or end of any session. */
  index: number;
  sessions: StoredSession[];
}

/** One datacenter's sessions. */
export class SessionStore {
  private readonly keys: string[];

  constructor(
    private readonly redis: Redis,
    datacenter: string,
    private readonly confirm: Confirm,
  ) {
    this.keys = datacenterKeys(redis, datacenter);
  }

  readonly all = sharedRead(() => this.read([]));

  one(scope: Scope, id: string): Promise<SessionList> {
    return this.read([memberOf(scope, id.toLowerCase())]);
  }

  async create(terms: SessionTerms): Promise<StoredSession> {
    const index = await this.redis.run(create, this.keys, [nameOf(terms), JSON.stringify(terms), MAX_SESSIONS]);
    if (typeof index === "string") throw index === "SCOPE_UNKNOWN" ? scopeUnknown() : tooMany("sessions", MAX_SESSIONS);
    await this.confirm();
    return { ...terms, index };
  }

  /** False if it has ended. */
  async renew(session: StoredSession): Promise<boolean> {
    const renewed = await this.redis.run(renew, this.keys, [nameOf(session)]);
    await this.confirm();
    return renewed === 1;
  }

  async destroy(session: StoredSession): Promise<void> {
    await this.redis.run(destroy, this.keys, [nameOf(session)]);
    await this.confirm();
  }

  private async read(names: string[]): Promise<SessionList> {
    const [index, records] = await this.redis.run(read, this.keys, names);
    return { index, sessions: records.map(parseRecord) };
  }
}

function nameOf(session: SessionTerms): string {
  return memberOf(session, session.id);
}

function parseRecord(record: string): StoredSession {
  const space = record.indexOf(" ");
  return { ...(JSON.parse(record.slice(space + 1)) as SessionTerms), index: Number(record.slice(0, space)) };
}
