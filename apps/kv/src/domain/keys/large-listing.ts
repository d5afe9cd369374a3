import { setImmediate as nextTurn } from "node:timers/promises";
import { create } from "@bufbuild/protobuf";
import { type Entry, type ReadResponse, ReadResponseSchema } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import type { LargeResponse } from "@hexad/service";
import type { Rights } from "../acl/rights.ts";
import { byBytes, foldName } from "../key-names.ts";
import { type Range, spansScopes } from "../kv-store.ts";
import type { Size } from "../room.ts";
import { PART_BYTES, type RowList } from "../row-list.ts";
import { isReadable, readable, seesAll } from "./listing.ts";

/** A name as a string, in a set and in a sorted list. */
const NAME_OBJECT_BYTES = 120;
const NAMES_PER_PART = 1000;
/** They take a few milliseconds to encode as Protobuf. */
const ENTRIES_PER_MESSAGE = 250;

/** The memory that a listing takes if it is sent part by part: its rows, and the text of one part. */
export function sentInParts({ rows, bytes }: Size, range: Range): number {
  const sortedNames = spansScopes(range) && !range.withValues ? bytes + rows * NAME_OBJECT_BYTES : 0;
  return bytes + 2 * PART_BYTES + sortedNames;
}

/** Whether a caller may see any of the rows, and whether any is hidden. Other requests are served meanwhile. */
export async function visibilityOf(rows: RowList, range: Range, rights: Rights) {
  if (seesAll(range, rights)) return { showsAny: true, hidesAny: false };
  let [showsAny, hidesAny] = [false, false];
  for (const part of rows.parts) {
    for (const row of part.rows()) {
      if (isReadable(row, rights)) showsAny = true;
      else hidesAny = true;
    }
    if (showsAny && hidesAny) break;
    await nextTurn();
  }
  return { showsAny, hidesAny };
}

/** What one caller sees of a range that is too large to keep as objects. REST and gRPC encode it part by part. */
export class LargeListing implements ReadResponse, LargeResponse {
  readonly $typeName = "hexad.kv.v1.ReadResponse";
  readonly nextAfter = "";
  staleness?: ReadResponse["staleness"];
  private knownEntries: Entry[] | undefined;
  private knownNames: string[] | undefined;

  constructor(
    readonly rows: RowList,
    readonly view: { range: Range; rights: Rights; separator: string },
    readonly index: bigint,
    readonly filtered: boolean,
  ) {}

  get isWhole(): boolean {
    return seesAll(this.view.range, this.view.rights);
  }

  get entries(): Entry[] {
    return (this.knownEntries ??= this.view.range.withValues ? [...this.entriesInParts()].flat() : []);
  }

  get names(): string[] {
    return (this.knownNames ??= this.view.range.withValues ? [] : [...this.namesInParts()].flat());
  }

  *inParts(): Iterable<ReadResponse> {
    const empty = create(ReadResponseSchema);
    if (this.view.range.withValues) {
      for (const entries of this.entriesInParts()) {
        for (let from = 0; from <= entries.length; from += ENTRIES_PER_MESSAGE)
          yield { ...empty, entries: entries.slice(from, from + ENTRIES_PER_MESSAGE) };
      }
    } else {
      for (const names of this.namesInParts()) yield { ...empty, names };
    }
    yield { ...empty, index: this.index, filtered: this.filtered, staleness: this.staleness };
  }

  /** Here and below, a part may be empty. */
  *entriesInParts(): Iterable<Entry[]> {
    const { range, rights } = this.view;
    for (const part of this.rows.parts) yield readable(part.rows(), range, rights).map(({ entry }) => entry);
  }

  *namesInParts(): Iterable<string[]> {
    if (!spansScopes(this.view.range)) {
      yield* this.foldedNames();
      return;
    }
    // Each namespace has its own order, and several may have the same name.
    const distinct = new Set<string>();
    for (const names of this.foldedNames()) {
      for (const name of names) distinct.add(name);
      yield [];
    }
    const sorted = [...distinct].sort(byBytes);
    for (let from = 0; from < sorted.length; from += NAMES_PER_PART) yield sorted.slice(from, from + NAMES_PER_PART);
  }

  private *foldedNames(): Iterable<string[]> {
    const { range, rights, separator } = this.view;
    const { isWhole } = this;
    let last: string | undefined;
    for (const part of this.rows.parts) {
      const keys = (isWhole && part.keys?.()) || readable(part.rows(), range, rights).map(({ key }) => key);
      const folded = keys.map((key) => foldName(key, range.prefix, separator));
      yield folded.filter((name, i) => name !== (folded[i - 1] ?? last));
      last = folded.at(-1) ?? last;
    }
  }
}
