import { setTimeout as sleep } from "node:timers/promises";
import { isOutage, type Redis } from "@hexad/redis";
import { RESTORE_MARK } from "@hexad/service";
import type { AclStore } from "../../domain/acl-store.ts";
import type {
  ChangeListener,
  Changes,
  DatacenterStore,
  KvStore,
  RangePart,
  StoreLimits,
} from "../../domain/kv-store.ts";
import type { Room } from "../../domain/room.ts";
import type { StoreContents } from "../../domain/store-contents.ts";
import { RedisAclStore } from "./acl-store.ts";
import { followChanges } from "./change-feed.ts";
import { readContents, replaceContents } from "./contents.ts";
import { EntryReader } from "./entry-reader.ts";
import { EntryWriter } from "./entry-writer.ts";
import { KeyCache } from "./key-cache.ts";
import { scopePrefix, storageKeyOf } from "../storage-keys.ts";
import { type Confirm, replicaConfirmation } from "./replication.ts";
import { RedisSessionStore } from "./session-store.ts";
import { sharedById } from "./shared-reads.ts";
import { Snapshots } from "./snapshots.ts";

const RECONNECT_TRIES = 50;
const RECONNECT_PAUSE_MS = 100;

export interface RedisStoreOptions extends StoreLimits {
  /** How many Redis replicas must have a write before it is acknowledged. */
  waitReplicas: number;
}

export class RedisKvStore implements KvStore {
  readonly acls: AclStore;
  readonly isOutage = isOutage;
  private readonly confirm: Confirm;
  private readonly readers = new Map<string, EntryReader>();

  constructor(
    private readonly redis: Redis,
    private readonly options: RedisStoreOptions,
  ) {
    this.confirm = replicaConfirmation(redis, options.waitReplicas);
    this.acls = new RedisAclStore(redis, this.confirm);
  }

  datacenter(name: string): DatacenterStore {
    const reader = this.readerOf(name);
    const writer = new EntryWriter(this.redis, name, this.confirm, this.options.maxDeleteKeys);
    const keys = new KeyCache(reader);
    const snapshots = new Snapshots(reader, this.options);
    // Watches of one prefix ask for the same rows at the same time.
    const sharedRange = sharedById<() => Promise<RangePart>, RangePart>(([read]) => read());
    const sharedChanges = sharedById<() => Promise<Changes | undefined>, Changes | undefined>(([read]) => read());
    return {
      sessions: new RedisSessionStore(this.redis, name, this.confirm),
      get: (scope, key, since) => keys.read(storageKeyOf(scope, key), since),
      expectGet: () => keys.expectRead(),
      range: (range, after, limit) =>
        sharedRange(JSON.stringify([range, after?.key, after?.skipTree, limit]), () =>
          reader.range(range, after, limit),
        ),
      snapshot: (range, room) => snapshots.take(range, room),
      changes: (range, afterIndex) =>
        sharedChanges(JSON.stringify([range, afterIndex]), () => reader.changes(range, afterIndex)),
      usage: (scope) => writer.usage(scopePrefix(scope)),
      transact: (operations, room) => writer.transact(operations, room),
      write: (operation, aclEpoch) => writer.write(operation, aclEpoch),
      sweep: (historyMs) => writer.sweep(historyMs),
      purge: (scope) => writer.purge(scopePrefix(scope)),
    };
  }

  contents(names: string[], room: Room): Promise<StoreContents> {
    return readContents(this.redis, names, room);
  }

  async replace(contents: StoreContents): Promise<void> {
    await replaceContents(this.redis, contents, this.options.waitReplicas);
    // A long restore makes the main connection hang up, and the caller's next request should not meet that.
    for (let tries = 0; tries < RECONNECT_TRIES && !(await this.takesWrites()); tries++)
      await sleep(RECONNECT_PAUSE_MS);
  }

  /** Every script checks the format of what it reads. */
  async check(): Promise<void> {
    await Promise.all([this.acls.epoch(), ...[...this.readers.values()].map((reader) => reader.revision())]);
  }

  /** Redis refuses a script with this first line whenever it would refuse a write. */
  async takesWrites(): Promise<boolean> {
    const script = "#!lua\nreturn redis.call('EXISTS', KEYS[1])";
    try {
      const restoring = await this.redis.call((client) => client.eval(script, 1, this.redis.key(RESTORE_MARK)));
      await this.confirm();
      return restoring === 0;
    } catch {
      return false;
    }
  }

  follow(listeners: Map<string, ChangeListener>, signal: AbortSignal, onError: (error: unknown) => void) {
    const followed = [...listeners].map(([name, listener]) => ({ name, reader: this.readerOf(name), listener }));
    return followChanges(this.redis, followed, signal, onError);
  }

  private readerOf(name: string): EntryReader {
    const reader = this.readers.get(name) ?? new EntryReader(this.redis, name);
    this.readers.set(name, reader);
    return reader;
  }
}
