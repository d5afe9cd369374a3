import type { Staleness } from "@hexad/contracts/hexad/kv/v1/common_pb";
import {
  type Entry,
  OperationErrorSchema,
  type OperationResult,
  OperationResultSchema,
  type ReadRequest,
  type ReadResponse,
  Selection,
  type TransactRequest,
  type TransactResponse,
  Verb,
} from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { JsonEncoder, type RestReply, type RestRequest } from "@hexad/transcoder";
import { LargeListing } from "../../domain/keys/large-listing.ts";
import { WholeListing } from "../../domain/keys/whole-listing.ts";
import { PART_BYTES } from "../../domain/row-list.ts";
import { entryJson } from "./entry-json.ts";
import { json } from "./json.ts";
import { listPieces } from "./list-pieces.ts";
import { packedBody } from "./packed-body.ts";
import { isOn } from "./parameters.ts";

/** A socket copies text for each of its readers, and bytes for none. */
const MAX_TEXT_BODY_LENGTH = 16 << 10;

const READ_ONLY_VERBS = new Set([
  Verb.UNSPECIFIED,
  Verb.GET,
  Verb.GET_OR_EMPTY,
  Verb.GET_TREE,
  Verb.CHECK_INDEX,
  Verb.CHECK_SESSION,
  Verb.CHECK_NOT_EXISTS,
]);

const encoder = new JsonEncoder(json);
const encodeResult = encoder.message(OperationResultSchema);
const encodeError = encoder.message(OperationErrorSchema);

/** By the list, or the one entry, that they show: all who read the same thing share one. */
const bodies = new WeakMap<object, string | Buffer>();

export function jsonHeaders(): RestReply["headers"] {
  return { "content-type": "application/json" };
}

export const sayingNothing = {
  contentType: "text/plain",
  schema: { type: "string", maxLength: 0 },
  reply: (): RestReply => ({ status: 200, headers: { "content-type": "text/plain" }, body: "" }),
};

/** The headers of every read, found or not. */
export function withIndex(
  reply: RestReply,
  read: { index: bigint; filtered?: boolean; staleness?: Staleness },
): RestReply {
  const { index, filtered, staleness } = read;
  const { headers } = reply;
  headers["x-store-index"] = headers["x-consul-index"] = String(index);
  headers["x-store-knownleader"] = headers["x-consul-knownleader"] = String(staleness?.knownLeader ?? true);
  headers["x-store-lastcontact"] = headers["x-consul-lastcontact"] = String(staleness?.lastContactMs ?? 0);
  if (filtered) headers["x-store-results-filtered-by-acls"] = headers["x-consul-results-filtered-by-acls"] = "true";
  return reply;
}

export function readReply(output: ReadResponse, input: ReadRequest, request: RestRequest): RestReply {
  const reply = withIndex(readBody(output, input, request), output);
  if (output.nextAfter !== "") reply.headers["x-store-next-after"] = encodeURIComponent(output.nextAfter);
  return reply;
}

function readBody(output: ReadResponse, { selection, key }: ReadRequest, request: RestRequest): RestReply {
  if (output instanceof LargeListing) return { status: 200, headers: jsonHeaders(), pieces: listPieces(output) };
  const whole = output instanceof WholeListing ? packedBody(output.rows, output.scope) : undefined;
  if (whole) return { status: 200, headers: jsonHeaders(), body: whole };
  const { entries, names } = output;
  if (selection === Selection.NAMES && (names.length > 0 || key === ""))
    return listReply(names, (name) => JSON.stringify(name));
  const [entry] = entries;
  if (entry === undefined) return { status: 404, headers: {} };
  if (selection === Selection.PREFIX) return listReply(entries, entryJson);
  if (isOn(request, "raw")) return rawReply(entry);
  let body = bodies.get(entry);
  if (body === undefined) {
    const text = `[${entryJson(entry)}]`;
    bodies.set(entry, (body = text.length > MAX_TEXT_BODY_LENGTH ? Buffer.from(text) : text));
  }
  return { status: 200, headers: jsonHeaders(), body };
}

/** A value is anyone's bytes, so a browser must not run it. */
function rawReply({ value }: Entry): RestReply {
  const headers = {
    "content-type": "text/plain",
    "x-content-type-options": "nosniff",
    "content-security-policy": "sandbox",
  };
  return { status: 200, headers, body: value };
}

function listReply<Item>(items: Item[], encode: (item: Item) => string): RestReply {
  const body = bodies.get(items) ?? Buffer.from(`[${items.map(encode).join()}]`);
  bodies.set(items, body);
  return { status: 200, headers: jsonHeaders(), body };
}

export function writeReply(body: string, index: bigint, request: RestRequest, status = 200): RestReply {
  const headers = jsonHeaders();
  if (index > 0n && isOn(request, "return-index")) headers["x-store-index"] = String(index);
  return { status, headers, body };
}

export function transactionReply(output: TransactResponse, input: TransactRequest, request: RestRequest): RestReply {
  const { results, errors, index } = output;
  const readsOnly = input.operations.every(({ kv }) => kv && READ_ONLY_VERBS.has(kv.verb));
  const end = readsOnly ? ',"Index":0,"LastContact":0,"KnownLeader":true,"ConsistencyLevel":""}' : "}";
  if (errors.length > 0) {
    return writeReply(`{"Results":null,"Errors":[${errors.map(encodeError).join()}]${end}`, index, request, 409);
  }
  const pieces = resultPieces(results, end);
  const isLarge = results.reduce((bytes, { kv }) => bytes + (kv?.value.length ?? 0), 0) > PART_BYTES;
  return isLarge ? { ...writeReply("", index, request), pieces } : writeReply([...pieces].join(""), index, request);
}

function* resultPieces(results: OperationResult[], end: string): Iterable<string> {
  let piece = '{"Results":[';
  for (const [i, result] of results.entries()) {
    piece += (i === 0 ? "" : ",") + encodeResult(result);
    if (piece.length < PART_BYTES) continue;
    yield piece;
    piece = "";
  }
  yield `${piece}],"Errors":null${end}`;
}
