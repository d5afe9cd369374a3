import type { Entry } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { isLive, type LiveRow, type PackedRows, unpackRows } from "./rows.ts";

const SPACE = 0x20;
const LINE_FEED = 0x0a;
const ZERO = 0x30;

/** The entries of a range, in order. Those that came from Redis are unpacked only if someone needs them as objects. */
export class RowList {
  private knownEntries: Entry[] | undefined;

  private constructor(
    readonly length: number,
    /** The replies that hold exactly these rows, if there are such. */
    readonly packed: PackedRows[] | undefined,
    private source: LiveRow[] | (() => LiveRow[]),
  ) {}

  static of(rows: LiveRow[]): RowList {
    return new RowList(rows.length, undefined, rows);
  }

  static ofPacked(packed: PackedRows[], length: number, nameScopes: boolean): RowList {
    return new RowList(length, packed, () => packed.flatMap((step) => unpackRows(step, nameScopes).filter(isLive)));
  }

  /** Always the same array. */
  get all(): LiveRow[] {
    if (typeof this.source === "function") this.source = this.source();
    return this.source;
  }

  /** Likewise. */
  get entries(): Entry[] {
    return (this.knownEntries ??= this.all.map(({ entry }) => entry));
  }
}

/** What a snapshot must know of live rows, without unpacking them. Their members' scopes all have one length. */
export function summarise([members, metas, values]: PackedRows, scopeLength: number) {
  let count = 0;
  let highestIndex = 0;
  for (let at = 0; at < metas.length; at++, count++) {
    while (at < metas.length && metas[at++] !== SPACE);
    let index = 0;
    for (; at < metas.length && metas[at] !== SPACE; at++) index = index * 10 + ((metas[at] as number) - ZERO);
    highestIndex = Math.max(highestIndex, index);
    while (at < metas.length && metas[at] !== LINE_FEED) at++;
  }
  const lines = members.toString();
  const keyLengths = count === 0 ? 0 : lines.length + 1 - count * (scopeLength + 1);
  return { count, highestIndex, bytes: keyLengths + values.length, last: lines.slice(lines.lastIndexOf("\n") + 1) };
}
