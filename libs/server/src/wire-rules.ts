import type { Exchange } from "@hexad/transcoder";
import { headersTooLarge, userAgentRequired } from "./errors.ts";

/** The URL and all headers together. */
export const MAX_HEADER_BYTES = 16 << 10;

export function checkHeaderSize({ request }: Exchange): void {
  // Over HTTP/2 the URL is one of the headers.
  let size = request.httpVersionMajor === 2 ? 0 : (request.url?.length ?? 0);
  for (const part of request.rawHeaders) size += part.length;
  if (size > MAX_HEADER_BYTES) throw headersTooLarge(MAX_HEADER_BYTES);
}

export function checkUserAgent({ headers }: Exchange): void {
  if (!headers["user-agent"]?.trim()) throw userAgentRequired();
}
