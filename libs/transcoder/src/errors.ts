import { Code, type ConnectError } from "@connectrpc/connect";
import { apiError, withHeaders } from "@hexad/errors";

export function routeNotFound(): ConnectError {
  return apiError(Code.NotFound, "ROUTE_NOT_FOUND", "there is nothing at this path");
}

export function methodNotAllowed(allowed: string[]): ConnectError {
  const allow = allowed.join(", ");
  const error = apiError(Code.Unimplemented, "METHOD_NOT_ALLOWED", `this path allows only ${allow}`);
  return withHeaders(error, { allow });
}

export function badEscape(where: "path" | "query" | "form", parameter?: string): ConnectError {
  const message = `${parameter?.slice(0, 200) ?? `the ${where}`} has a percent escape that is incomplete or not UTF-8`;
  return apiError(Code.InvalidArgument, "BAD_ESCAPE", message, { where });
}

export function tooManyParameters(limit: number): ConnectError {
  return apiError(Code.InvalidArgument, "TOO_MANY_PARAMETERS", `there are more than ${limit} parameters`);
}

export function unknownParameter(name: string): ConnectError {
  const field = name.slice(0, 200);
  return apiError(Code.InvalidArgument, "UNKNOWN_PARAMETER", `there is no parameter named "${field}"`, { field });
}

export function malformedBody(problem: string): ConnectError {
  return apiError(Code.InvalidArgument, "MALFORMED_BODY", `the request body is malformed: ${problem.slice(0, 300)}`);
}

export function bodyTooLarge(maxBytes: number): ConnectError {
  const message = `the request body is too large: the limit is ${maxBytes} bytes`;
  return apiError(Code.ResourceExhausted, "BODY_TOO_LARGE", message, { limit: String(maxBytes) });
}

export function unsupportedMedia(expected: string): ConnectError {
  return apiError(Code.InvalidArgument, "UNSUPPORTED_MEDIA_TYPE", `the request body must be ${expected}`);
}

export function clientTooSlow(): ConnectError {
  return apiError(Code.DeadlineExceeded, "CLIENT_TOO_SLOW", "the request took too long to arrive");
}

export function deadlineExceeded(): ConnectError {
  return apiError(Code.DeadlineExceeded, "DEADLINE_EXCEEDED", "the caller's deadline has passed");
}

export function clientGone(): ConnectError {
  return apiError(Code.Canceled, "CLIENT_GONE", "the caller went away");
}
