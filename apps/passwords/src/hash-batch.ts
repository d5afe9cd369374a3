import type { HashKind } from "./hash-kinds.ts";

/** What readers give and the writer takes: whole hashes with counts above 0. It is valid until the next one is read. */
export interface HashBatch {
  kind: HashKind;
  size: number;
  /** `kind.bytes` for each. */
  hashes: Buffer;
  counts: Float64Array;
  /** Where each came from, for errors. */
  file: string;
  lines: Float64Array;
}
