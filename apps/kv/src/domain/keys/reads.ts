import { type Entry, type ReadRequest, type ReadResponse, Selection } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { invalidArgument } from "@hexad/errors";
import type { RequestContext } from "@hexad/service";
import { type Identities, type Identity, rightsIn } from "../acl/identities.ts";
import type { Rights } from "../acl/rights.ts";
import { AnswerMemory, builtWhole } from "../answer-memory.ts";
import type { BlockingQueries } from "../blocking-queries.ts";
import { type Datacenter, type Datacenters, stalenessOf } from "../datacenters.ts";
import { conflictingFlags } from "../errors.ts";
import { checkKey, checkPrefix, checkText } from "../key-names.ts";
import { emptyIndex, type Revision, spansScopes } from "../kv-store.ts";
import type { Size } from "../room.ts";
import { RowList } from "../row-list.ts";
import { resolveScope } from "../scope.ts";
import { LargeListing, sentInParts, visibilityOf } from "./large-listing.ts";
import { type Listing, listingOf, seesAll } from "./listing.ts";
import { readPage } from "./pages.ts";
import { WholeListing } from "./whole-listing.ts";

/** Each read is authorised after it ran, against the ACL epoch that it saw: a revoked token gets nothing newer. */
export class Reads {
  constructor(
    private readonly datacenters: Datacenters,
    private readonly identities: Identities,
    private readonly queries: BlockingQueries,
  ) {}

  read(request: ReadRequest, context: RequestContext<Identity>): Promise<ReadResponse> {
    const datacenter = this.datacenters.of(request.scope, request.stale);
    const answer = this.select(datacenter, request, context);
    return datacenter.copy ? answer.then((it) => Object.assign(it, { staleness: stalenessOf(datacenter) })) : answer;
  }

  private select(
    datacenter: Datacenter,
    request: ReadRequest,
    context: RequestContext<Identity>,
  ): Promise<ReadResponse> {
    const paged = request.limit > 0 || request.after !== "";
    switch (request.selection) {
      case Selection.PREFIX:
      case Selection.NAMES:
        return this.readPrefix(datacenter, request, context, paged);
      case Selection.LOCKED:
        return this.readPrefix(datacenter, request, context, true);
      case Selection.UNSPECIFIED:
      case Selection.KEY:
        if (paged) throw invalidArgument("limit", "applies only to a prefix");
        return this.readKey(datacenter, request, context);
      default:
        throw invalidArgument("selection", "is unknown");
    }
  }

  private async readKey(
    datacenter: Datacenter,
    { key, scope: asked, blocking }: ReadRequest,
    context: RequestContext<Identity>,
  ) {
    checkKey(key);
    const scope = resolveScope(asked, context.principal.home);
    // A query that has been woken must see what woke it.
    const since = blocking?.index ? undefined : context.startedAt;
    const read = async () => {
      const { revision, row } = await datacenter.store.get(scope, key, since);
      (await this.rightsAt(revision, datacenter, context)).require("read", "key", scope, key);
      return { index: row.index || emptyIndex(revision), entry: row.entry };
    };
    const { index, entry } = await this.queries.read({
      datacenter,
      target: { scope, key, tree: false },
      blocking,
      context,
      read,
      memory: new AnswerMemory(context),
      sizeOf: sizeOfValue,
    });
    return response({ entries: entry ? [entry] : [], names: [], filtered: false }, index, context);
  }

  private async readPrefix(
    datacenter: Datacenter,
    request: ReadRequest,
    context: RequestContext<Identity>,
    paged: boolean,
  ) {
    const { key: prefix, blocking, limit, after } = request;
    const withValues = request.selection === Selection.PREFIX;
    const separator = request.selection === Selection.NAMES ? request.separator : "";
    checkPrefix(prefix);
    checkText(separator);
    const range = { scope: resolveScope(request.scope, context.principal.home, !paged), prefix, withValues };
    const rightsAt = (revision: Revision) => this.rightsAt(revision, datacenter, context);

    if (paged) {
      if (blocking?.index) throw conflictingFlags("limit", "index");
      const onlyLocked = request.selection === Selection.LOCKED;
      const room = new AnswerMemory(context);
      const page = await room.read(() =>
        readPage(datacenter.store, range, { limit, after, separator, room, onlyLocked }, rightsAt),
      );
      return response(page, page.index, context, page.nextAfter);
    }
    // An RPC's answer is one message, where REST sends a large one in parts.
    const isRest = context.protocol === "rest";
    const memory = new AnswerMemory(context, isRest ? (size) => sentInParts(size, range) : builtWhole);
    // A range is not loaded for a principal who may see none of it, and its index stays hidden. Reading one name is
    // enough to tell whether anything was filtered out.
    const hides = (rights: Rights) =>
      (context.principal.kind === "anonymous" || !spansScopes(range)) && rights.hidesTree(range.scope, prefix);
    const read = async () => {
      if (hides(rightsIn(context.principal, datacenter))) {
        const { revision, rows } = await datacenter.store.range({ ...range, withValues: false }, undefined, 1);
        const rights = await rightsAt(revision);
        if (hides(rights)) return { index: emptyIndex(revision), rows: RowList.of(rows), rights };
      }
      const { revision, index, rows } = await datacenter.store.snapshot(range, memory);
      return { index, rows, rights: await rightsAt(revision) };
    };
    const target = { scope: range.scope, key: prefix, tree: true };
    const { index, rows, rights } = await this.queries.read({
      datacenter,
      target,
      blocking,
      context,
      read,
      memory,
      sizeOf: sizeOfList,
    });
    if (rows.isLarge) {
      if (isRest) context.shareMemory?.(rows, memory.maxBytes);
      const { showsAny, hidesAny } = await visibilityOf(rows, range, rights);
      if (!showsAny) return response({ entries: [], names: [], filtered: true }, index, context);
      return new LargeListing(rows, { range, rights, separator }, BigInt(index), hidesAny && mayKnowOfHidden(context));
    }
    if (withValues && seesAll(range, rights)) return new WholeListing(rows, range.scope, BigInt(index));
    return response(listingOf(rows, range, rights, separator), index, context);
  }

  private async rightsAt({ aclEpoch }: Revision, datacenter: Datacenter, { principal }: RequestContext<Identity>) {
    return rightsIn(await this.identities.at(aclEpoch, principal), datacenter);
  }
}

function sizeOfValue({ entry }: { entry: Entry | undefined }): Size | undefined {
  return entry && { rows: 1, bytes: entry.value.length };
}

function sizeOfList({ rows }: { rows: RowList }): Size {
  return { rows: rows.length, bytes: rows.bytes };
}

/** Saying that a listing was filtered would tell strangers which keys exist. */
function mayKnowOfHidden({ principal }: RequestContext<Identity>): boolean {
  return principal.kind !== "anonymous";
}

/** A whole message, so that its arrays reach the dialect as the same objects. */
function response(listing: Listing, index: number, context: RequestContext<Identity>, nextAfter = ""): ReadResponse {
  return {
    $typeName: "hexad.kv.v1.ReadResponse",
    entries: listing.entries,
    names: listing.names,
    index: BigInt(index),
    filtered: listing.filtered && mayKnowOfHidden(context),
    nextAfter,
  };
}
