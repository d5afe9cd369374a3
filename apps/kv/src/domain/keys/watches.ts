import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Entry, WatchRequest, WatchResponseSchema } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import type { RequestContext } from "@hexad/service";
import { type Identities, type Identity, rightsIn } from "../acl/identities.ts";
import type { Rights } from "../acl/rights.ts";
import { AnswerMemory, builtWhole } from "../answer-memory.ts";
import type { BlockingQueries } from "../blocking-queries.ts";
import type { Datacenter, Datacenters } from "../datacenters.ts";
import { shuttingDown } from "../errors.ts";
import { checkPrefix } from "../key-names.ts";
import type { Cursor, Range, Revision } from "../kv-store.ts";
import type { Size } from "../room.ts";
import { type Row, sizeOfRows } from "../row-list.ts";
import { resolveScope } from "../scope.ts";
import { readable } from "./listing.ts";

/** Keeps proxies from closing an idle stream, and its client's index within the history. */
const HEARTBEAT_MS = 30_000;

/** With its last value, a part is well under the 4 MiB that gRPC clients take by default. */
const PART_BYTES = 64 << 10;
const ROW_FRAME_BYTES = 16;

/** A read of up to this size needs no reservation. It is low, since one change wakes many watches. */
const SMALL_READ_BYTES = 32 << 10;

type Part = MessageInitShape<typeof WatchResponseSchema> & { entries: Entry[]; deletedKeys: string[] };

export class Watches {
  constructor(
    private readonly datacenters: Datacenters,
    private readonly identities: Identities,
    private readonly queries: BlockingQueries,
  ) {}

  async *watch(
    { scope: asked, prefix, afterIndex }: WatchRequest,
    context: RequestContext<Identity>,
  ): AsyncIterable<Part> {
    checkPrefix(prefix);
    const datacenter = this.datacenters.of(asked);
    const range = { scope: resolveScope(asked, context.principal.home), prefix, withValues: true };
    const rightsAt = async ({ aclEpoch }: Revision) =>
      rightsIn(await this.identities.at(aclEpoch, context.principal), datacenter);
    const memory = new AnswerMemory(context, builtWhole, SMALL_READ_BYTES);
    // An index from the far future is one that the history does not have.
    const index = afterIndex > Number.MAX_SAFE_INTEGER ? 0 : Number(afterIndex);
    const feed = new Feed(datacenter, range, rightsAt, memory, index);

    using waiter = this.queries.enter(datacenter, { scope: range.scope, key: prefix, tree: true });
    let heartbeatAt = 0;
    while (!this.queries.closing) {
      if (yield* feed.batch(waiter.takeNotice().quietThrough, performance.now() >= heartbeatAt)) {
        heartbeatAt = performance.now() + HEARTBEAT_MS;
      }
      context.markIdle?.();
      await waiter.sleep(Math.max(heartbeatAt - performance.now(), 1), context.signal);
    }
    throw shuttingDown();
  }
}

/** Makes one client's batches. It reads only as fast as the client does, and holds one read of rows at a time. */
class Feed {
  private rights: Rights | undefined;
  /** Whether there is a batch to end. */
  private hasBegun = false;

  constructor(
    private readonly datacenter: Datacenter,
    private readonly range: Range,
    private readonly rightsAt: (revision: Revision) => Promise<Rights>,
    private readonly memory: AnswerMemory,
    /** Up to which the client has every change. Zero: it needs every key. */
    private index: number,
  ) {}

  /**
   * What has changed since the last batch. If nothing has, there is a batch only when one is `due`.
   * Returns whether there was one.
   */
  async *batch(quietThrough: number, due: boolean): AsyncGenerator<Part, boolean> {
    // Skipping what the change feed has already seen keeps a thousand watches from each scanning every change.
    if (this.index > 0) this.index = Math.max(this.index, quietThrough);
    this.hasBegun = due;
    for (let isCurrent = false; !isCurrent;) {
      if (this.index === 0) yield* this.everyKey();
      isCurrent = yield* this.nextChanges();
      this.memory.release();
    }
    return this.hasBegun;
  }

  /** Returns whether they were the last, and ended the batch. */
  private async *nextChanges(): AsyncGenerator<Part, boolean> {
    const withValues = !this.rights?.hidesTree(this.range.scope, this.range.prefix);
    const changes = await this.memory.read(
      () => this.datacenter.store.changes({ ...this.range, withValues }, this.index),
      (found) => found && sizeOfRows(found.rows),
    );
    const rows = changes && (await this.visible(changes));
    this.index = rows ? changes.reached : 0;
    if (rows === undefined) return false;
    const parts = partsOf(rows);
    this.hasBegun ||= rows.length > 0;
    const isCurrent = changes?.reached === changes?.revision.index;
    const last = isCurrent ? parts.pop() : undefined;
    yield* parts;
    if (isCurrent && this.hasBegun) yield { entries: [], deletedKeys: [], ...last, index: BigInt(this.index) };
    return isCurrent;
  }

  /** The keys are read over a while; the changes since the first read, which follow, make them one snapshot. */
  private async *everyKey(): AsyncIterable<Part> {
    this.hasBegun = true;
    let next = yield* this.nextKeys(undefined);
    while (next) {
      // The next read is likely to be as large as the last.
      await this.memory.reserve(next.size);
      next = yield* this.nextKeys(next.after);
    }
    this.memory.release();
  }

  /** Returns where to go on, if there are more. */
  private async *nextKeys(after: Cursor | undefined): AsyncGenerator<Part, { after: Cursor; size: Size } | undefined> {
    const { revision, rows, remaining } = await this.memory.read(
      () => this.datacenter.store.range(this.range, after),
      (found) => sizeOfRows(found.rows),
    );
    const rights = await this.rightsAt(revision);
    if (after === undefined) {
      [this.index, this.rights] = [revision.index, rights];
      yield { reset: true, entries: [], deletedKeys: [] };
    }
    yield* partsOf(readable(rows, this.range, rights));
    const last = remaining > 0 && !rights.hidesTree(this.range.scope, this.range.prefix) ? rows.at(-1) : undefined;
    return last && { after: { key: last.key }, size: sizeOfRows(rows) };
  }

  /** Undefined if the caller's rights have changed, since keys that did not may then have to come or go. */
  private async visible({ revision, rows }: { revision: Revision; rows: Row[] }): Promise<Row[] | undefined> {
    const rights = await this.rightsAt(revision);
    this.rights ??= rights;
    return this.rights.id === rights.id ? readable(rows, this.range, rights) : undefined;
  }
}

function partsOf(rows: Row[]): Part[] {
  const parts: Part[] = [];
  let part: Part | undefined;
  let bytes = 0;
  for (const { key, entry } of rows) {
    if (part === undefined || bytes >= PART_BYTES) {
      parts.push((part = { entries: [], deletedKeys: [] }));
      bytes = 0;
    }
    if (entry) part.entries.push(entry);
    else part.deletedKeys.push(key);
    bytes += ROW_FRAME_BYTES + Buffer.byteLength(key) + (entry?.value.length ?? 0);
  }
  // A transport keeps a stream's last message until the next, which for a watch can be long after its memory is released.
  if (sizeOfRows(rows).bytes > SMALL_READ_BYTES) parts.push({ entries: [], deletedKeys: [] });
  return parts;
}
