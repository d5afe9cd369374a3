import type { Message } from "@bufbuild/protobuf";
import type { Exchange } from "./exchange.ts";
import type { Route } from "./route.ts";

interface Stream {
  route: Route;
  input: Message;
  outputs: AsyncIterable<Message>;
  headers: Record<string, string>;
  /** The dialect's JSON for a failure. */
  errorJson(error: unknown): string;
}

/**
 * Sends a stream as lines of `{"result":…}`, or HttpBody chunks as they are. The headers wait for the first message,
 * so a failure before it is thrown and keeps its status. A later one is a last line of `{"error":…}`; among raw
 * chunks it cuts the connection.
 */
export async function sendStream(exchange: Exchange, stream: Stream): Promise<void> {
  const { route, input, headers } = stream;
  const outputs = stream.outputs[Symbol.asyncIterator]();
  const next = () => exchange.untilAborted(outputs.next());
  try {
    let step = await next();
    const raw = route.sendsHttpBody;
    const contentType = raw && !step.done ? route.httpBody(step.value).contentType : "application/x-ndjson";
    exchange.writeHead(200, { ...headers, "content-type": contentType });
    try {
      for (; !step.done && exchange.method !== "HEAD"; step = await next()) {
        const output = step.value;
        await exchange.write(
          raw ? route.httpBody(output).data : `{"result":${route.encode(output, input, exchange)}}\n`,
        );
      }
      exchange.end();
    } catch (error) {
      const json = stream.errorJson(error);
      if (raw) exchange.destroy();
      else exchange.end(`${json}\n`);
    }
  } finally {
    // Not awaited: a handler that is waiting for its next message returns only when its signal tells it to.
    outputs.return?.().catch(() => undefined);
  }
}
