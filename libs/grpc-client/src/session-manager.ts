import type { ClientHttp2Stream } from "node:http2";
import { Http2SessionManager } from "@connectrpc/connect-node";

const ignore = () => undefined;

/** Connect's manager of an HTTP/2 connection, without two ways in which a server's GOAWAY ends the client's process. */
export class SessionManager extends Http2SessionManager {
  /** Connect ends an idle connection with an error, and stops listening for it once a call needs a new connection. */
  override async request(...args: Parameters<Http2SessionManager["request"]>): Promise<ClientHttp2Stream> {
    const stream = await super.request(...args);
    if (stream.session?.listenerCount("error", ignore) === 0) stream.session.on("error", ignore);
    return stream;
  }

  /**
   * In the next turn of the event loop. Whoever awaits a failed call resumes inside a callback of nghttp2, and if Node
   * destroys the connection from there, it can make empty frames until memory runs out.
   */
  override abort(reason?: Error): void {
    setImmediate(() => super.abort(reason));
  }
}
