import type { DescMethodStreaming, Message } from "@bufbuild/protobuf";
import { type ConnectRouter, createContextKey, createContextValues, type HandlerContext } from "@connectrpc/connect";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import type { Exchange, NodeRequest } from "@hexad/transcoder";
import type { Endpoint } from "./endpoint.ts";
import type { Protocol, Visit } from "./visit.ts";
import { checkHeaderSize, hostOf } from "./wire-rules.ts";

const MAX_MESSAGE_BYTES = 4 << 20;

/** A longer timer would fire at once. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

const visitKey = createContextKey<Visit | undefined>(undefined);

type Input = Message | AsyncIterable<Message>;

/** Serves endpoints over Connect, gRPC and gRPC-Web. */
export class RpcRouter {
  private readonly byPath: Map<string, Endpoint>;
  private readonly visits = new WeakMap<NodeRequest, Visit>();
  private readonly adapter: ReturnType<typeof connectNodeAdapter>;

  constructor(endpoints: Endpoint[]) {
    this.byPath = new Map(endpoints.map((end) => [`/${end.method.parent.typeName}/${end.method.name}`, end]));
    this.adapter = connectNodeAdapter({
      routes: (router) => endpoints.forEach((endpoint) => register(router, endpoint)),
      contextValues: (request) => createContextValues().set(visitKey, this.visits.get(request)),
      readMaxBytes: MAX_MESSAGE_BYTES,
      maxTimeoutMs: MAX_TIMEOUT_MS,
    });
  }

  find({ path }: Exchange): Endpoint | undefined {
    return this.byPath.get(path);
  }

  handle(visit: Visit): void {
    const { exchange } = visit;
    // Connect builds a URL from the host, and would throw.
    if (hostOf(exchange) === undefined) {
      exchange.send({ status: 400, headers: {} });
      return;
    }
    this.visits.set(exchange.request, visit);
    this.adapter(exchange.request, exchange.response);
  }
}

export function rpcProtocol({ headers }: Exchange): Protocol {
  const type = headers["content-type"] ?? "";
  if (!type.startsWith("application/grpc")) return "connect";
  return type.startsWith("application/grpc-web") ? "grpc-web" : "grpc";
}

function register(router: ConnectRouter, endpoint: Endpoint): void {
  const { method } = endpoint;

  async function start(input: Input, visit: Visit): Promise<Message | AsyncIterable<Message>> {
    checkHeaderSize(visit.exchange);
    await endpoint.admit(visit);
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
      yield* (await start(input, visit)) as AsyncIterable<Message>;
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
    const step = await visit.exchange.untilAborted(iterator.next());
    visit.waitingSince = undefined;
    if (step.done) return;
    yield step.value;
  }
}
