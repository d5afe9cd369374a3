import { create, type JsonObject, toJson } from "@bufbuild/protobuf";
import { Code, type ConnectError } from "@connectrpc/connect";
import { codeToHttpStatus, codeToString } from "@connectrpc/connect/protocol-connect";
import { reasonOf } from "@hexad/errors";
import type { RestReply } from "./dialect.ts";

/** Failures that HTTP has a status for and gRPC has no code for. */
const STATUS_BY_REASON = new Map<string | undefined, number>([
  ["HTTPS_REQUIRED", 301],
  ["METHOD_NOT_ALLOWED", 405],
  ["CLIENT_TOO_SLOW", 408],
  ["BODY_TOO_LARGE", 413],
  ["UNSUPPORTED_MEDIA_TYPE", 415],
  ["HEADERS_TOO_LARGE", 431],
]);

export function httpStatusOf(error: ConnectError): number {
  return STATUS_BY_REASON.get(reasonOf(error)) ?? codeToHttpStatus(error.code);
}

export function jsonReply(status: number, json: string): RestReply {
  return { status, headers: { "content-type": "application/json; charset=utf-8" }, body: json };
}

export function bodyOf({ body = "" }: RestReply): Buffer {
  return Array.isArray(body) ? Buffer.concat(body) : Buffer.from(body);
}

export function textReply(status: number, text: string): RestReply {
  const headers = { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" };
  return { status, headers, body: text };
}

export const googleErrorSchema = {
  type: "object",
  required: ["error"],
  properties: {
    error: {
      type: "object",
      properties: {
        code: { type: "integer" },
        message: { type: "string" },
        status: { type: "string" },
        details: { type: "array" },
      },
    },
  },
};

/** google.rpc.Status, as Google's REST APIs write it. */
export function googleErrorReply(error: ConnectError, status: number): RestReply {
  const details = error.details.flatMap((detail) => {
    if (!("desc" in detail)) return [];
    const fields = toJson(detail.desc, create(detail.desc, detail.value)) as JsonObject;
    return [{ "@type": `type.googleapis.com/${detail.desc.typeName}`, ...fields }];
  });
  const name = error.code === Code.Canceled ? "CANCELLED" : codeToString(error.code).toUpperCase();
  return jsonReply(
    status,
    JSON.stringify({ error: { code: status, message: error.rawMessage, status: name, details } }),
  );
}
