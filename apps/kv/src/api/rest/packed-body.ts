import type { RestReply } from "@hexad/transcoder";
import type { PackedEntries, RowList } from "../../domain/row-list.ts";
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
export function packedBody(rows: RowList, scope: Scope): Pick<RestReply, "body" | "chunks"> | undefined {
  let body = bodies.get(rows);
  if (body instanceof Buffer) return { body };
  if (rows.length === 0 || !rows.isPacked) return undefined;
  body = Array.isArray(body) ? Buffer.concat(body) : render(rows, scope);
  bodies.set(rows, body);
  return Array.isArray(body) ? { chunks: body } : { body };
}

function render({ parts }: RowList, scope: Scope): Buffer | Buffer[] {
  const chunks: Buffer[] = [OPENING];
  for (const { packed, length } of parts) {
    if (packed === undefined || length === 0) continue;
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
