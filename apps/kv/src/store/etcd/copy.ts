import { type Event, Event_Type, type KeyValue } from "@hexad/contracts/etcdserverpb/rpc_pb";
import type { Revision } from "../../domain/kv-store.ts";
import { decodeHead, type Head, replicaOf, requireWhole, type StoredHead } from "./head.ts";
import { operationsIn } from "./journal.ts";
import {
  ACL_MARK,
  asBuffer,
  DATA,
  type DatacenterLayout,
  ENTRIES,
  HEAD,
  JOURNAL,
  type Keyspace,
  OPEN,
  ROLL_CALL,
  TOMBSTONES,
  TURN,
} from "./layout.ts";
import { Records } from "./records.ts";
import { entryKeysIn } from "./tombstones.ts";

/** A replica's copy of all that kv keeps in etcd, as it was at one revision. */
export class Copy {
  readonly records = new Records();
  /** By key. Those of `head.journal` are already in the records. */
  readonly journal = new Map<string, Buffer>();
  /** The replicas that wait for a turn to commit, in order, with when each last asked. */
  readonly turns = new Map<string, number>();
  stored: StoredHead = decodeHead(undefined);
  /** When the key OPEN was written, in etcd and by this replica's clock. */
  opened: { revision: number; seenAt: number } | undefined;
  lastOwnCommit = "";
  rollCall = false;

  constructor(
    private readonly keyspace: Keyspace,
    private readonly replica: string,
    public revision: number,
  ) {}

  get head(): Head {
    return this.stored.head;
  }

  /** Each record that was deleted behind the head's back counts as one index, which all replicas work out alike. */
  get floor(): number {
    const missing = this.head.records - this.records.table.size;
    return missing > 0 ? this.head.index + missing : this.head.floor;
  }

  get lastIndex(): number {
    return Math.max(this.head.index, this.floor);
  }

  get aclEpoch(): number {
    return this.indexOf(ACL_MARK);
  }

  indexOf(mark: string): number {
    return Math.max(this.head.marks[mark] ?? 1, this.floor);
  }

  revisionOf({ marks }: DatacenterLayout): Revision {
    return { index: this.indexOf(marks.index), reaped: this.head.marks[marks.reaped] ?? 0, aclEpoch: this.aclEpoch };
  }

  /** Takes what a read at the copy's revision found. */
  load(stored: KeyValue): void {
    const key = this.keyspace.nameOf(stored.key);
    if (key.startsWith(DATA)) this.records.write(this.keyspace.nameOf(stored.key, DATA.length), asBuffer(stored.value));
    else if (key === HEAD) this.stored = requireWhole(decodeHead(stored));
    else if (key !== TURN) this.note(key, stored);
  }

  finishLoading(): void {
    this.replayJournal(new Set());
  }

  /** Applies the events of the next revision, and returns the keys of the entries that changed. */
  apply(revision: number, events: Event[]): string[] {
    const changed = new Set<string>();
    // While a journal is being written out, the records get nothing that the copy does not have.
    const isAhead = this.head.journal !== undefined;
    let next: StoredHead | undefined;
    for (const { type, kv } of events) {
      if (kv === undefined) continue;
      const key = this.keyspace.nameOf(kv.key);
      const stored = type === Event_Type.PUT ? kv : undefined;
      if (key === HEAD) next = requireWhole(decodeHead(stored));
      else if (!key.startsWith(DATA)) this.note(key, stored);
      else if (!isAhead) this.write(key.slice(DATA.length), stored?.value, changed);
    }
    this.revision = revision;
    if (next === undefined) return [...changed];

    if (next.head.previous !== this.head.id) throw new Error("a commit is missing from the copy of etcd");
    this.stored = next;
    if (!isAhead) this.replayJournal(changed);
    if (next.head.records !== this.records.table.size) throw new Error("the copy of etcd has other records");
    this.turns.delete(replicaOf(next.head));
    if (replicaOf(next.head) === this.replica) this.lastOwnCommit = next.head.id;
    return [...changed];
  }

  /** The parts that have yet to be written out. */
  pendingJournal(): [key: string, part: Buffer][] {
    const { journal } = this.head;
    return journal === undefined ? [] : [...this.journal].filter(([key]) => key.startsWith(`${JOURNAL}${journal}/`));
  }

  private note(key: string, stored: KeyValue | undefined): void {
    const seenAt = performance.now();
    if (key === OPEN) this.opened = stored && { revision: Number(stored.modRevision), seenAt };
    else if (key === ROLL_CALL) this.rollCall = stored?.value.length === 0;
    else if (key === TURN && stored) this.turns.set(asBuffer(stored.value).toString(), seenAt);
    else if (key.startsWith(JOURNAL) && stored) this.journal.set(key, Buffer.from(stored.value));
    else this.journal.delete(key);
  }

  private replayJournal(changed: Set<string>): void {
    const nameOf = (key: Uint8Array) => this.keyspace.nameOf(key, DATA.length);
    for (const [, part] of this.pendingJournal()) {
      for (const { request } of operationsIn(part)) {
        if (request.case === "put") this.write(nameOf(request.value.key), request.value.value, changed);
        if (request.case !== "deleteRange") continue;
        const { key, rangeEnd } = request.value;
        const doomed = rangeEnd.length === 0 ? [nameOf(key)] : this.keysBetween(nameOf(key), nameOf(rangeEnd));
        for (const name of doomed) this.write(name, undefined, changed);
      }
    }
  }

  private keysBetween(from: string, end: string): string[] {
    const keys: string[] = [];
    for (const [key] of this.records.table.entries("", from)) {
      if (key >= end) break;
      keys.push(key);
    }
    return keys;
  }

  private write(key: string, value: Uint8Array | undefined, changed: Set<string>): void {
    this.records.write(key, value && asBuffer(value));
    if (key.startsWith(ENTRIES)) changed.add(key);
    // etcd has no event for an entry that one commit both made and deleted, but its range's index moves.
    else if (value && key.startsWith(TOMBSTONES))
      for (const entryKey of entryKeysIn(key, asBuffer(value))) changed.add(entryKey);
  }
}
