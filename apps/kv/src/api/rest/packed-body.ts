import type { PackedEntries, PackedPart, RowList } from "../../domain/row-list.ts";
import type { Scope } from "../../domain/scope.ts";
import { packedJson } from "./packed-json.ts";

const [OPENING, CLOSING] = [Buffer.from("["), Buffer.from("]")];

const bodies = new WeakMap<RowList, Buffer | Buffer[]>();

/** Each entry follows a comma. A list that has changed shares most of its parts with its last version. */
const partsJson = new WeakMap<PackedEntries, Buffer>();

/**
 * The JSON of a whole list, if the store gave it in packed form. Its parts are joined only once it is asked for again:
 * a large buffer for each version of a list that keeps changing would keep the garbage collector running.
 */
export function packedBody(rows: RowList, scope: Scope): Buffer | Buffer[] | undefined {
  const known = bodies.get(rows);
  if (known instanceof Buffer) return known;
  const parts = rows.packedParts;
  if (rows.length === 0 || parts === undefined) return undefined;
  const body = Array.isArray(known) ? Buffer.concat(known) : render(parts, scope);
  bodies.set(rows, body);
  return body;
}

function render(parts: PackedPart[], scope: Scope): Buffer | Buffer[] {
  const chunks: Buffer[] = [OPENING];
  for (const { packed, length } of parts) {
    if (length === 0) continue;
    if (parts.length === 1) return packedJson(packed, length, scope);
    let json = partsJson.get(packed);
    if (json === undefined) {
      partsJson.set(packed, (json = packedJson(packed, length, scope).subarray(0, -1)));
      json.write(",");
    }
    chunks.push(chunks.length === 1 ? json.subarray(1) : json);
  }
  return [...chunks, CLOSING];
}
