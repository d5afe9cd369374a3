import type { IncomingHttpHeaders, ServerHttp2Stream } from "node:http2";
import { messageOf } from "@hexad/errors";
import type { ServiceDefinition } from "@hexad/service";
import {
  type Exchange,
  NodeExchange,
  type NodeRequest,
  type NodeResponse,
  type RestExchange,
  type RestReply,
} from "@hexad/transcoder";
import { atEndOfTurn } from "./end-of-turn.ts";
import type { InFlight } from "./in-flight.ts";
import { serveUnaryGrpc, suitsFastPath } from "./fast-path/grpc.ts";
import { StreamExchange } from "./fast-path/stream-exchange.ts";
import { hostOf, PublicUrlResolver } from "../public-url.ts";
import type { MountedPages } from "./pages.ts";
import { RestRouter } from "./rest-router.ts";
import { rpcProtocol, type RpcRouter, serveRpc } from "./rpc-router.ts";
import { type Protocol, type ServiceInfo, type SharedByRequests, ServerRequest } from "../request.ts";

export const OPENAPI_PATH = "/openapi.json";

/** Stands for a service where there is none: for health, reflection and unknown paths. */
export const SERVER: ServiceInfo = { name: "server", urls: new PublicUrlResolver() };

interface Parts extends SharedByRequests {
  rpcs: RpcRouter;
  owners: { definition: ServiceDefinition; rest: RestRouter }[];
  pages: MountedPages | undefined;
  openApiReply: () => RestReply;
  readinessReply: () => RestReply;
  inFlight: InFlight;
}

/** Sends each request, by its path alone, to an RPC or to the service that owns the path. */
export class Dispatcher {
  private readonly longestFirst: { prefix: string; rest: RestRouter }[];
  private readonly unowned = new RestRouter(SERVER, [], undefined, []);

  constructor(private readonly parts: Parts) {
    this.longestFirst = parts.owners
      .flatMap(({ definition, rest }) => definition.prefixes.map((prefix) => ({ prefix, rest })))
      .sort((a, b) => b.prefix.length - a.prefix.length);
  }

  readonly serve = (request: NodeRequest, response: NodeResponse): void => {
    const exchange = new NodeExchange(request, response);
    if (!this.offerRest(exchange)) this.orCutOff(exchange, this.serveOther(exchange));
  };

  /** Starts to answer, unless the request is for an RPC or a page, which need Node's own objects. */
  readonly offerRest = (exchange: RestExchange): boolean => {
    const { rpcs, pages } = this.parts;
    const { path } = exchange;
    if (rpcs.find(path) || pages?.claims(path) || asksForOpenApi(exchange)) return false;
    if (asksForReadiness(exchange)) {
      exchange.send(this.parts.readinessReply());
      return true;
    }
    const rest = this.ownerOf(path);
    const request = this.track(exchange, rest.service, "rest");
    rest.onArrival?.(exchange);
    this.inTurn(exchange, () => rest.handle(request));
    return true;
  };

  /** Starts to answer, if the stream is a call for the gRPC fast path. */
  offerGrpc(stream: ServerHttp2Stream, headers: IncomingHttpHeaders, rawHeaders: string[]): boolean {
    const route = this.parts.rpcs.find(headers[":path"] ?? "");
    if (route === undefined || !suitsFastPath(route.endpoint, headers)) return false;
    const request = this.track(new StreamExchange(stream, headers, rawHeaders), route.endpoint.service, "grpc");
    request.method = route.endpoint.method;
    this.inTurn(request.exchange, () => serveUnaryGrpc(route, request));
    return true;
  }

  private async serveOther(exchange: NodeExchange): Promise<void> {
    const { rpcs, pages, openApiReply } = this.parts;
    const route = rpcs.find(exchange.path);
    if (route) {
      const request = this.track(exchange, route.endpoint.service, rpcProtocol(exchange));
      request.method = route.endpoint.method;
      // Connect builds a URL from the host.
      if (hostOf(exchange) === undefined) exchange.send({ status: 400, headers: {} });
      else await serveRpc(route, request);
    } else if (pages?.claims(exchange.path)) {
      await pages.handle(this.track(exchange, pages.service, "rest"));
    } else {
      this.track(exchange, SERVER, "rest");
      exchange.send(openApiReply());
    }
  }

  private ownerOf(path: string): RestRouter {
    const folded = path.toLowerCase();
    const owner =
      this.longestFirst.find(({ prefix }) => folded.startsWith(prefix)) ??
      this.parts.owners.find(({ definition }) => definition.strayPaths?.test(folded));
    return owner?.rest ?? this.unowned;
  }

  private track<Wire extends Exchange>(exchange: Wire, service: ServiceInfo, protocol: Protocol): ServerRequest<Wire> {
    const request = new ServerRequest(exchange, service, protocol, this.parts);
    this.parts.inFlight.track(request);
    return request;
  }

  /** A call whose client has left by then must not start: it would take a slot, and never give it back. */
  private inTurn(exchange: Exchange, answer: () => Promise<void>): void {
    atEndOfTurn(() => {
      if (!exchange.aborted) this.orCutOff(exchange, answer());
    });
  }

  private orCutOff(exchange: Exchange, answering: Promise<void>): void {
    answering.catch((error: unknown) => {
      this.parts.log.error(`a request could not be answered: ${messageOf(error)}`);
      exchange.destroy();
    });
  }
}

/** A cloud's load balancer checks the port that it sends to, and most ask for "/" unless they are told otherwise. */
function asksForReadiness({ path, method }: Exchange): boolean {
  return (path === "/readyz" || path === "/") && (method === "GET" || method === "HEAD");
}

function asksForOpenApi({ path, method }: Exchange): boolean {
  return path === OPENAPI_PATH && (method === "GET" || method === "HEAD");
}
