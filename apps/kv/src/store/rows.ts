import type { Entry } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { shownScope } from "../scope.ts";
import { splitMember } from "./layout.ts";

/** The moment at which a script ran. */
export interface Head {
  /** The datacenter's last index. */
  position: number;
  /** The highest index whose tombstone has been dropped. */
  reaped: number;
  aclEpoch: number;
}

/** A key as a script found it. */
export interface Row {
  member: string;
  /** That of its last change; for an absent key, of its deletion, or 0. */
  index: number;
  entry: Entry | undefined;
}

export interface LiveRow extends Row {
  entry: Entry;
}

export type PackedHead = [position: number, reaped: number, aclEpoch: number];
export type PackedRows = [members: Buffer, metas: Buffer, values: Buffer];

/** About what a row's objects take, beside its key and value. */
export const ROW_OVERHEAD_BYTES = 400;

const NO_VALUE = new Uint8Array();

export function unpackHead([position, reaped, aclEpoch]: PackedHead): Head {
  return { position, reaped, aclEpoch };
}

export function isLive(row: Row): row is LiveRow {
  return row.entry !== undefined;
}

/** `nameScopes` makes even the entries of the default scope say where they are. */
export function unpackRows([members, metas, values]: PackedRows, nameScopes = false): Row[] {
  if (members.length === 0) return [];
  const metaLines = metas.toString("latin1").split("\n");
  let offset = 0;
  return members
    .toString()
    .split("\n")
    .map((member, i) => {
      const [created = "", modified, locks = "", flags = "", size, session = ""] = metaLines[i]?.split(" ") ?? [];
      if (modified === undefined) return { member, index: Number(created), entry: undefined };
      const index = Number(modified);
      const place = splitMember(member);
      const { namespace, partition } = nameScopes ? place : shownScope(place);
      // A whole message, which the layers above pass on without copying it.
      const entry: Entry = {
        $typeName: "hexad.kv.v1.Entry",
        lockIndex: bigintOf(locks),
        key: place.key,
        flags: bigintOf(flags),
        value: values.length === 0 || size === "0" ? NO_VALUE : values.subarray(offset, (offset += Number(size))),
        session,
        namespace,
        partition,
        createIndex: BigInt(Number(created)),
        modifyIndex: BigInt(index),
      };
      return { member, index, entry };
    });
}

/** Parsing a BigInt is slow, and nearly all of these are zero. */
function bigintOf(digits: string): bigint {
  return digits === "0" ? 0n : BigInt(digits);
}

/** The index of something that has neither entries nor tombstones: no deletion that was forgotten lies above it. */
export function emptyIndex({ reaped }: Head): number {
  return Math.max(reaped, 1);
}
