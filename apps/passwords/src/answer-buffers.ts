// An answer's buffer is used again only when it is certain that nothing will read it any more. Otherwise a client
// could be sent another range's bytes, and take a breached password for safe.
import { Exchange, type RestRequest } from "@hexad/transcoder";
import { BufferPool } from "./store/buffer-pool.ts";

export const answerBuffers = new BufferPool();

/** Those of HTTP/2, of Connect and of a connection that broke never come back. */
export function reuseOnceSent(body: Uint8Array, request: RestRequest): void {
  if (request instanceof Exchange) request.onSent = () => answerBuffers.giveBack(body);
}
