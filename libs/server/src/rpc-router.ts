import { Readable } from "node:stream";
import type { DescMethodStreaming, Message } from "@bufbuild/protobuf";
import { configureTextEncoding, getTextEncoding } from "@bufbuild/protobuf/wire";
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
import { type Exchange, MAX_TIMER_MS, type NodeExchange } from "@hexad/transcoder";
import type { Endpoint } from "./endpoint.ts";
import { unreadableMessage } from "./errors.ts";
import type { Protocol, Visit } from "./visit.ts";
import { checkHeaderSize } from "./wire-rules.ts";

export const MAX_MESSAGE_BYTES = 4 << 20;

const CONNECT_OPTIONS = {
  readMaxBytes: MAX_MESSAGE_BYTES,
  maxTimeoutMs: MAX_TIMER_MS,
  acceptCompression: [compressionGzip, compressionBrotli],
  // A misspelt field would otherwise read as an empty one, which can mean "clear it".
  jsonOptions: { ignoreUnknownFields: false },
};

const visitKey = createContextKey<Visit | undefined>(undefined);

type Input = Message | AsyncIterable<Message>;

export interface RpcRoute {
  endpoint: Endpoint;
  handler: UniversalHandler;
}

/** Serves endpoints over Connect, gRPC and gRPC-Web. */
export class RpcRouter {
  private readonly routes = new Map<string, RpcRoute>();

  constructor(endpoints: Endpoint[]) {
    keepLeadingByteOrderMarks();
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

export async function serveRpc(route: RpcRoute, visit: Visit<NodeExchange>): Promise<void> {
  try {
    checkHeaderSize(visit.exchange);
    await route.endpoint.admit(visit);
  } catch (error) {
    visit.refusal = visit.fail(error);
  }
  await answerWithConnect(route, visit, visit.exchange);
}

/** For a call that the policies have seen. `body` is given if it has been read already. */
export async function answerWithConnect(
  { endpoint, handler }: RpcRoute,
  visit: Visit,
  node: Pick<NodeExchange, "request" | "response">,
  body?: Buffer,
): Promise<void> {
  const { exchange, refusal } = visit;
  const values = createContextValues().set(visitKey, visit);
  const request = universalRequestFromNodeRequest(node.request, node.response, undefined, values);
  // Connect decodes a unary body before it calls anything of ours. This one fails at once, in the caller's protocol.
  if (refusal) request.body = { [Symbol.asyncIterator]: () => ({ next: () => Promise.reject(refusal) }) };
  else if (body) request.body = Readable.from([body]);
  node.response.setHeader("x-request-id", visit.id);
  const answer = await handler(request);
  if (answer.body && endpoint.method.methodKind === "unary") answer.body = measured(answer.body, visit);
  // The handler's own failures are in the answer, so this fails only if the client has gone.
  await universalResponseToNodeResponse(answer, node.response).catch(() => exchange.destroy());
}

async function* measured(body: AsyncIterable<Uint8Array>, visit: Visit): AsyncIterable<Uint8Array> {
  for await (const piece of body) {
    visit.answerBytes += piece.length;
    yield piece;
  }
}

/** By default, decoding drops a U+FEFF that starts a string, so RPC callers would name another key than REST ones. */
function keepLeadingByteOrderMarks(): void {
  const lenient = new TextDecoder("utf-8", { ignoreBOM: true });
  const fatal = new TextDecoder("utf-8", { ignoreBOM: true, fatal: true });
  configureTextEncoding({
    ...getTextEncoding(),
    // From Node's pool, where TextEncoder allocates for every string.
    encodeUtf8: (text) => Buffer.from(text),
    decodeUtf8: (bytes, strict) => (strict ? fatal : lenient).decode(bytes),
  });
}

export function rpcProtocol({ headers }: Exchange): Protocol {
  const type = headers["content-type"] ?? "";
  if (!type.startsWith("application/grpc")) return "connect";
  return type.startsWith("application/grpc-web") ? "grpc-web" : "grpc";
}

function register(router: ConnectRouter, endpoint: Endpoint): void {
  const { method } = endpoint;

  function start(input: Input, visit: Visit) {
    if (visit.refusal) throw visit.refusal;
    const uploads = method.methodKind === "client_streaming";
    return endpoint.invoke(uploads ? timed(input as AsyncIterable<Message>, visit) : input, visit);
  }

  async function answerOnce(input: Input, context: HandlerContext) {
    const visit = visitOf(context);
    try {
      const output = await start(input, visit);
      visit.outcome = "ok";
      return output;
    } catch (error) {
      throw visit.fail(error);
    }
  }

  async function* answerMany(input: Input, context: HandlerContext) {
    const visit = visitOf(context);
    try {
      yield* start(input, visit) as AsyncIterable<Message>;
      visit.outcome = "ok";
    } catch (error) {
      throw visit.fail(error);
    }
  }

  const once = method.methodKind === "unary" || method.methodKind === "client_streaming";
  router.rpc(method as DescMethodStreaming, (once ? answerOnce : answerMany) as never);
}

function visitOf(context: HandlerContext): Visit {
  const visit = context.values.get(visitKey);
  if (visit === undefined) throw new Error("an RPC arrived without passing the dispatcher");
  visit.rpcSignal = context.signal;
  return visit;
}

/** Lets the watchdog see how long each message takes, and end the wait for it. */
async function* timed(messages: AsyncIterable<Message>, visit: Visit): AsyncIterable<Message> {
  const iterator = messages[Symbol.asyncIterator]();
  for (;;) {
    visit.waitingSince = performance.now();
    const step = await visit.exchange.untilAborted(iterator.next().catch(blameCaller));
    visit.waitingSince = undefined;
    if (step.done) return;
    yield step.value;
  }
}

/** Connect aborts the call's signal when a message is bad, after which the cause would pass for a cancellation. */
function blameCaller(error: unknown): never {
  throw unreadableMessage(ConnectError.from(error));
}
