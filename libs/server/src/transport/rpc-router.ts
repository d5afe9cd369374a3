import type { ServerHttp2Stream } from "node:http2";
import { Readable } from "node:stream";
import type { DescMethodStreaming, Message } from "@bufbuild/protobuf";
import {
  ConnectError,
  type ConnectRouter,
  createConnectRouter,
  createContextKey,
  createContextValues,
  type HandlerContext,
} from "@connectrpc/connect";
import {
  compressionBrotli,
  compressionGzip,
  universalRequestFromNodeRequest,
  universalResponseToNodeResponse,
} from "@connectrpc/connect-node";
import type { UniversalHandler } from "@connectrpc/connect/protocol";
import { deadlineExceeded, type Exchange, type NodeExchange, timeoutMsOf } from "@hexad/transcoder";
import type { Endpoint } from "../interceptors/chain.ts";
import type { Input } from "../interceptors/interceptor.ts";
import { unreadableMessage } from "../errors.ts";
import type { Protocol, ServerRequest } from "../request.ts";
import { checkHeaderSize } from "./http-middleware.ts";

export const MAX_MESSAGE_BYTES = 4 << 20;

const CONNECT_OPTIONS = {
  readMaxBytes: MAX_MESSAGE_BYTES,
  acceptCompression: [compressionGzip, compressionBrotli],
  // A misspelt field would otherwise read as an empty one, which can mean "clear it".
  jsonOptions: { ignoreUnknownFields: false },
};

const requestKey = createContextKey<ServerRequest | undefined>(undefined);

export interface RpcRoute {
  endpoint: Endpoint;
  handler: UniversalHandler;
}

/** Serves endpoints over Connect, gRPC and gRPC-Web. */
export class RpcRouter {
  private readonly routes = new Map<string, RpcRoute>();

  constructor(endpoints: Endpoint[]) {
    for (const endpoint of endpoints) {
      const router = createConnectRouter(CONNECT_OPTIONS);
      register(router, endpoint);
      for (const handler of router.handlers) this.routes.set(handler.requestPath, { endpoint, handler });
    }
  }

  find(path: string): RpcRoute | undefined {
    return this.routes.get(path);
  }
}

export async function serveRpc(route: RpcRoute, request: ServerRequest<NodeExchange>): Promise<void> {
  try {
    checkHeaderSize(request.exchange);
    await route.endpoint.admit(request);
    // Connect starts its own timer only now.
    if (request.queuedMs > (timeoutMsOf(request.exchange.headers) ?? Infinity)) throw deadlineExceeded();
  } catch (error) {
    request.refusal = request.fail(error);
  }
  await answerWithConnect(route, request, request.exchange);
}

/** For a call that has been through `admit`. `body` is given if it has been read already. */
export async function answerWithConnect(
  { endpoint, handler }: RpcRoute,
  request: ServerRequest,
  node: Pick<NodeExchange, "request" | "response">,
  body?: Buffer,
): Promise<void> {
  const { exchange, refusal } = request;
  const values = createContextValues().set(requestKey, request);
  const universal = universalRequestFromNodeRequest(node.request, node.response, undefined, values);
  // Connect decodes a unary body before it calls anything of ours. This one fails at once, in the caller's protocol.
  if (refusal) universal.body = { [Symbol.asyncIterator]: () => ({ next: () => Promise.reject(refusal) }) };
  else if (body) universal.body = Readable.from([body]);
  restateTimeout(universal.header, Math.max((timeoutMsOf(exchange.headers) ?? NaN) - request.queuedMs, 0));
  node.response.setHeader("x-request-id", request.id);
  const answer = await handler(universal);
  // Connect returns at the first message. So a failure that is known by now came before any.
  const hasFailed = request.protocol === "grpc" && (answer.trailer?.get("grpc-status") ?? "0") !== "0";
  if (hasFailed && exchange.stream) {
    sendTrailersOnly(exchange.stream, request.id, [...(answer.header ?? []), ...(answer.trailer ?? [])]);
    return;
  }
  if (answer.body && endpoint.method.methodKind === "unary") answer.body = measured(answer.body, request);
  // The handler's own failures are in the answer, so this fails only if the client has gone.
  await universalResponseToNodeResponse(answer, node.response).catch(() => exchange.destroy());
}

/** A gRPC client retries a failed call only if the failure came in this form, before any headers (gRFC A6). */
export function sendTrailersOnly(stream: ServerHttp2Stream, id: string, fields: Iterable<[string, string]>): void {
  if (stream.closed || stream.destroyed) return;
  stream.respond({ ...Object.fromEntries(fields), ":status": 200, "x-request-id": id }, { endStream: true });
}

/** Connect takes eight digits at most, and its timer fires at once if the time is too long. */
function restateTimeout(headers: Headers, ms: number): void {
  if (Number.isNaN(ms)) return;
  if (headers.has("grpc-timeout"))
    headers.set("grpc-timeout", ms < 1e7 ? `${Math.ceil(ms)}m` : `${Math.floor(ms / 1000)}S`);
  if (headers.has("connect-timeout-ms")) headers.set("connect-timeout-ms", String(Math.ceil(ms)));
}

async function* measured(body: AsyncIterable<Uint8Array>, request: ServerRequest): AsyncIterable<Uint8Array> {
  for await (const piece of body) {
    request.answerBytes += piece.length;
    yield piece;
  }
}

export function rpcProtocol({ headers }: Exchange): Protocol {
  const type = headers["content-type"] ?? "";
  if (!type.startsWith("application/grpc")) return "connect";
  return type.startsWith("application/grpc-web") ? "grpc-web" : "grpc";
}

function register(router: ConnectRouter, endpoint: Endpoint): void {
  const { method } = endpoint;

  function invoke(input: Input, context: HandlerContext) {
    const request = requestOf(context);
    if (request.refusal) throw request.refusal;
    const uploads = method.methodKind === "client_streaming";
    return endpoint.invoke(request, uploads ? timed(input as AsyncIterable<Message>, request) : input);
  }

  // As a generator, so that Connect meets a refusal where it meets a handler's failure.
  async function* stream(input: Input, context: HandlerContext) {
    yield* invoke(input, context) as AsyncIterable<Message>;
  }

  const once = method.methodKind === "unary" || method.methodKind === "client_streaming";
  router.rpc(method as DescMethodStreaming, (once ? invoke : stream) as never);
}

function requestOf(context: HandlerContext): ServerRequest {
  const request = context.values.get(requestKey);
  if (request === undefined) throw new Error("an RPC arrived without passing the dispatcher");
  request.rpcSignal = context.signal;
  return request;
}

/** Lets the watchdog see how long each message takes, and end the wait for it. */
async function* timed(messages: AsyncIterable<Message>, request: ServerRequest): AsyncIterable<Message> {
  const iterator = messages[Symbol.asyncIterator]();
  for (;;) {
    request.waitingSince = performance.now();
    const step = await request.exchange.untilAborted(iterator.next().catch(blameCaller));
    request.waitingSince = undefined;
    if (step.done) return;
    yield step.value;
  }
}

/** Connect aborts the call's signal when a message is bad, after which the cause would pass for a cancellation. */
function blameCaller(error: unknown): never {
  throw unreadableMessage(ConnectError.from(error));
}
