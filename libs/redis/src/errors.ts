import { Code, type ConnectError } from "@connectrpc/connect";
import { apiError, messageOf, reasonOf, withHeaders } from "@hexad/errors";

/** Replies by which a running Redis says "not now". */
const PASSING_REFUSAL = /\b(LOADING|BUSY|MASTERDOWN|CLUSTERDOWN|TRYAGAIN|READONLY|NOREPLICAS|MISCONF|OOM|UNBLOCKED)\b/;

function formatTooNew(format: number | string): ConnectError {
  return apiError(
    Code.Unavailable,
    "FORMAT_TOO_NEW",
    `the stored data has format ${format}, from a later release of Hexad; upgrade this one`,
  );
}

function storeUnavailable(why: string): ConnectError {
  const error = apiError(Code.Unavailable, "STORE_UNAVAILABLE", `Redis ${why}; try again shortly`);
  return withHeaders(error, { "retry-after": "1" });
}

/** Whether Redis was away or said "not now", which passes by itself. */
export function isOutage(error: unknown): boolean {
  return reasonOf(error) === "STORE_UNAVAILABLE";
}

export function isReply(error: unknown): error is Error {
  return error instanceof Error && error.name === "ReplyError";
}

/** Never passes the client's own error on: that holds the command's arguments, which are users' data. */
export function translateFailure(error: unknown): Error {
  const message = messageOf(error);
  if (!isReply(error)) return storeUnavailable("cannot be reached");
  const format = /FORMAT_TOO_NEW (\d+)/.exec(message)?.[1];
  if (format !== undefined) return formatTooNew(format);
  const refusal = PASSING_REFUSAL.exec(message)?.[1];
  if (refusal !== undefined) return storeUnavailable(refusal === "OOM" ? "is out of memory" : `answers ${refusal}`);
  return new Error(`Redis refused a command: ${message}`);
}
