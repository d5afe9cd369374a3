import type { CorsPolicy, RestReply } from "./dialect.ts";

export function allowOrigin(headers: Record<string, string>, { exposeHeaders }: CorsPolicy): void {
  headers["access-control-allow-origin"] = "*";
  if (exposeHeaders) headers["access-control-expose-headers"] = exposeHeaders.join(", ");
}

export function preflightReply(httpMethod: string, { allowHeaders, maxAgeSeconds }: CorsPolicy): RestReply {
  const headers = {
    "access-control-allow-methods": httpMethod,
    "access-control-allow-headers": allowHeaders.join(", "),
    "access-control-max-age": String(maxAgeSeconds),
  };
  return { status: 204, headers };
}
