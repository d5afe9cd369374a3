import { Code, type ConnectError } from "@connectrpc/connect";
import { apiError, withHeaders } from "@hexad/errors";

export function adminTokenRequired(): ConnectError {
  const message =
    "the admin token is missing or wrong; send the server's HEXAD_ADMIN_TOKEN as `authorization: Bearer <token>`";
  return apiError(Code.Unauthenticated, "ADMIN_TOKEN_REQUIRED", message);
}

export function httpsRequired(location: string): ConnectError {
  return withHeaders(apiError(Code.FailedPrecondition, "HTTPS_REQUIRED", "This API is served over HTTPS."), {
    location,
  });
}

export function badHost(): ConnectError {
  return apiError(Code.InvalidArgument, "BAD_HOST", "the Host header is missing or malformed");
}

export function userAgentRequired(): ConnectError {
  return apiError(
    Code.PermissionDenied,
    "USER_AGENT_REQUIRED",
    "Send a User-Agent header that names your application.",
  );
}

export function headersTooLarge(maxBytes: number): ConnectError {
  const message = `the URL and headers are too large: the limit is ${maxBytes} bytes`;
  return apiError(Code.ResourceExhausted, "HEADERS_TOO_LARGE", message, { limit: String(maxBytes) });
}

export function servedElsewhere(service: string): ConnectError {
  return apiError(Code.Unimplemented, "SERVICE_NOT_SERVED", `this server does not run ${service}`, { service });
}

export function unknownHealthService(): ConnectError {
  return apiError(Code.NotFound, "SERVICE_UNKNOWN", "this server has no such service");
}

export function unreadableMessage({ code, rawMessage }: ConnectError): ConnectError {
  const malformed = code === Code.Internal || code === Code.Unknown;
  return apiError(malformed ? Code.InvalidArgument : code, "UNREADABLE_MESSAGE", rawMessage);
}

export function internalError(): ConnectError {
  return apiError(Code.Internal, "INTERNAL", "internal error; the server's log has the cause");
}
