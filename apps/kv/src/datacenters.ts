import type { Redis } from "@hexad/redis";
import { noPathToDatacenter } from "./errors.ts";
import type { Settings } from "./settings.ts";
import type { Confirm } from "./store/durability.ts";
import { EntryReader } from "./store/entry-reader.ts";
import { EntryWriter } from "./store/entry-writer.ts";
import { KeyCache } from "./store/key-cache.ts";
import { SessionStore } from "./store/session-store.ts";
import { Snapshots } from "./store/snapshots.ts";
import { Waiters } from "./waiters.ts";

/** A store with its own keys, sessions and index. */
export interface Datacenter {
  name: string;
  reader: EntryReader;
  keys: KeyCache;
  writer: EntryWriter;
  snapshots: Snapshots;
  sessions: SessionStore;
  waiters: Waiters;
}

export class Datacenters {
  /** The default first. */
  readonly all: Datacenter[];

  constructor(redis: Redis, confirm: Confirm, settings: Settings) {
    this.all = [...new Set(settings.datacenters)].map((name) => {
      const reader = new EntryReader(redis, name);
      return {
        name,
        reader,
        keys: new KeyCache(reader),
        writer: new EntryWriter(redis, name, confirm, settings.maxDeleteKeys),
        snapshots: new Snapshots(reader, settings),
        sessions: new SessionStore(redis, name, confirm),
        waiters: new Waiters(),
      };
    });
  }

  /** The one that a request names. */
  of(scope: { datacenter: string } | undefined): Datacenter {
    const found = scope?.datacenter ? this.all.find(({ name }) => name === scope.datacenter) : this.all[0];
    if (found === undefined) throw noPathToDatacenter();
    return found;
  }
}
