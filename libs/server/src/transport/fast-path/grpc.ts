// Plain unary gRPC, straight on the HTTP/2 stream. Connect's handler is the reference, and gets all else.
import type { IncomingHttpHeaders, ServerHttp2Stream } from "node:http2";
import { type DescMessage, fromBinary, type Message, toBinary } from "@bufbuild/protobuf";
import { setTrailerStatus } from "@connectrpc/connect/protocol-grpc";
import { isLargeResponse, type LargeResponse } from "@hexad/service";
import { startDeadline, takeTurn, timeoutMsOf } from "@hexad/transcoder";
import type { Endpoint } from "../../interceptors/chain.ts";
import { hostOf } from "../../public-url.ts";
import { answerWithConnect, MAX_MESSAGE_BYTES, type RpcRoute, sendTrailersOnly } from "../rpc-router.ts";
import type { ServerRequest } from "../../request.ts";
import { checkHeaderSize } from "../http-middleware.ts";
import type { StreamExchange } from "./stream-exchange.ts";

/** A byte of flags, and the message's length. */
const PREFIX_BYTES = 5;
const EMPTY_PREFIX = new Uint8Array(PREFIX_BYTES);

const CONTENT_TYPE = "application/grpc+proto";

export function suitsFastPath({ method }: Endpoint, headers: IncomingHttpHeaders): boolean {
  const type = headers["content-type"];
  return (
    (type === "application/grpc" || type === "application/grpc+proto") &&
    method.methodKind === "unary" &&
    headers[":method"] === "POST" &&
    headers.expect === undefined &&
    hostOf({ headers }) !== undefined &&
    (headers["grpc-encoding"] ?? "identity") === "identity" &&
    !Number.isNaN(timeoutMsOf(headers))
  );
}

/** Its answers are never compressed, which costs more than it saves inside a cluster. */
export async function serveUnaryGrpc(route: RpcRoute, request: ServerRequest<StreamExchange>): Promise<void> {
  const { endpoint } = route;
  const { exchange } = request;
  const deadline = startDeadline(exchange);
  try {
    checkHeaderSize(exchange);
    const admission = endpoint.admit(request);
    if (admission) await admission;
    const body = await exchange.untilAborted(readBody(exchange.stream));
    request.bodyBytes = body.length;
    const input = decode(endpoint, body);
    if (input === undefined) {
      if (exchange.isOpen) await answerWithConnect(route, request, exchange.toNodeObjects(), body);
      return;
    }
    const output = await (endpoint.invoke(request, input) as Promise<Message>);
    const schema = endpoint.method.output;
    const frame = framed(
      isLargeResponse(output) ? await encodeInTurns(schema, output, exchange) : [toBinary(schema, output)],
    );
    request.answerBytes = frame.length;
    if (!exchange.isOpen) return;
    exchange.writeHead(200, { "content-type": CONTENT_TYPE });
    exchange.end(frame);
  } catch (error) {
    const failure = request.fail(error);
    exchange.markEnded();
    if (!exchange.isOpen) return;
    const trailers = setTrailerStatus(new Headers({ "content-type": CONTENT_TYPE }), failure);
    sendTrailersOnly(exchange.stream, request.id, trailers);
  } finally {
    clearTimeout(deadline);
  }
}

/** All of the body, or as much as shows that it is too large. A cancelled call's never ends here. */
function readBody(stream: ServerHttp2Stream): Promise<Buffer> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const done = () => resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks));
    const onData = (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      const announced = size === chunk.length && size >= PREFIX_BYTES ? chunk.readUInt32BE(1) : 0;
      if (Math.max(announced, size - PREFIX_BYTES) <= MAX_MESSAGE_BYTES) return;
      stream.off("data", onData);
      done();
    };
    stream.on("data", onData).on("end", () => {
      if (!stream.aborted) done();
    });
  });
}

/** Undefined unless the body is exactly one sound, uncompressed message. Connect then says what is wrong with it. */
function decode({ method }: Endpoint, body: Buffer): Message | undefined {
  const length = body.length - PREFIX_BYTES;
  if (length < 0 || length > MAX_MESSAGE_BYTES || body[0] !== 0 || body.readUInt32BE(1) !== length) return undefined;
  try {
    // A copy: the fields of bytes would otherwise keep alive all that the connection read with this call.
    const { buffer, byteOffset } = Buffer.from(body.subarray(PREFIX_BYTES));
    return fromBinary(method.input, new Uint8Array(buffer, byteOffset, length));
  } catch {
    return undefined;
  }
}

/** Other calls are served between the parts. */
async function encodeInTurns(schema: DescMessage, response: LargeResponse, exchange: StreamExchange) {
  const encoded: Uint8Array[] = [];
  for (const part of response.inParts()) {
    encoded.push(toBinary(schema, part));
    await exchange.untilAborted(takeTurn());
  }
  return encoded;
}

function framed(parts: Uint8Array[]): Buffer {
  const frame = Buffer.concat([EMPTY_PREFIX, ...parts]);
  frame.writeUInt32BE(frame.length - PREFIX_BYTES, 1);
  return frame;
}
