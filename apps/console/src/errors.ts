import { Code, type ConnectError } from "@connectrpc/connect";
import { apiError, messageOf, withHeaders } from "@hexad/errors";

/** The header tells the page that this is about its own token, and not about the one that a service was sent. */
export function signInRequired(): ConnectError {
  const error = apiError(Code.Unauthenticated, "ADMIN_TOKEN_REQUIRED", "the admin token is missing or wrong");
  return withHeaders(error, { "hexad-sign-in": "required" });
}

export function notForwarded(): ConnectError {
  return apiError(Code.Unimplemented, "NOT_FORWARDED", "the console forwards only Connect calls to its services");
}

export function unreachable(service: string, cause: unknown): ConnectError {
  const message = `the console cannot reach ${service}: ${messageOf(cause)}`;
  return apiError(Code.Unavailable, "SERVICE_UNREACHABLE", message, { service });
}
