// An answer's buffer is used again only when it is certain that nothing will read it any more. Otherwise a client
// could be sent another range's bytes, and take a breached password for safe.
import { ServerResponse } from "node:http";
import { Exchange, type RestRequest } from "@hexad/transcoder";
import { BufferPool } from "./store/buffer-pool.ts";

export const answerBuffers = new BufferPool();

/**
 * HTTP/1.1 reports "finish" from the callback of its last write: the kernel, or TLS, has by then copied every byte.
 * An HTTP/2 stream can end while its session still points at the body, and Connect does not say when it has encoded a
 * message, so their buffers never come back. Nor do those of a connection that broke.
 */
export function reuseOnceSent(body: Uint8Array, request: RestRequest): void {
  if (!(request instanceof Exchange && request.response instanceof ServerResponse)) return;
  const { socket } = request.request;
  request.response.on("finish", () => {
    if (!socket.destroyed && socket.writableLength === 0) answerBuffers.giveBack(body);
  });
}
