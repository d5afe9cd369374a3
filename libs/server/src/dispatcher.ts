import type { IncomingHttpHeaders, ServerHttp2Stream } from "node:http2";
import { messageOf } from "@hexad/errors";
import {
  type Exchange,
  NodeExchange,
  type NodeRequest,
  type NodeResponse,
  type RestExchange,
  type RestReply,
} from "@hexad/transcoder";
import type { Logger } from "pino";
import type { ServiceDefinition } from "./definition.ts";
import { atEndOfTurn } from "./end-of-turn.ts";
import type { InFlight } from "./in-flight.ts";
import { serveInLane, takesLane } from "./lanes/grpc-lane.ts";
import { StreamExchange } from "./lanes/stream-exchange.ts";
import { OPENAPI_PATH } from "./openapi.ts";
import { hostOf, Origin } from "./origin.ts";
import type { MountedPages } from "./pages.ts";
import { RestMount } from "./rest-mount.ts";
import { rpcProtocol, type RpcRouter, serveRpc } from "./rpc-router.ts";
import { type Protocol, type Site, Visit } from "./visit.ts";

/** The site of what belongs to none: health, reflection and unknown paths. */
export const SERVER: Site = { service: "server", origin: new Origin() };

interface Parts {
  rpcs: RpcRouter;
  owners: { definition: ServiceDefinition; rest: RestMount }[];
  pages: MountedPages | undefined;
  openApiReply: () => RestReply;
  inFlight: InFlight;
  log: Logger;
}

/** Sends each request, by its path alone, to an RPC or to the service that owns the path. */
export class Dispatcher {
  private readonly longestFirst: { prefix: string; rest: RestMount }[];
  private readonly nobody = new RestMount(SERVER, [], undefined, []);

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
    const mount = this.ownerOf(path);
    const visit = this.visit(exchange, mount.site, "rest");
    this.inTurn(exchange, () => mount.handle(visit));
    return true;
  };

  /** Starts to answer, if the stream is a call for the gRPC lane. */
  offerGrpc(stream: ServerHttp2Stream, headers: IncomingHttpHeaders, rawHeaders: string[]): boolean {
    const route = this.parts.rpcs.find(headers[":path"] ?? "");
    if (route === undefined || !takesLane(route.endpoint, headers)) return false;
    const visit = this.visit(new StreamExchange(stream, headers, rawHeaders), route.endpoint.site, "grpc");
    visit.method = route.endpoint.method;
    this.inTurn(visit.exchange, () => serveInLane(route, visit));
    return true;
  }

  private async serveOther(exchange: NodeExchange): Promise<void> {
    const { rpcs, pages, openApiReply } = this.parts;
    const route = rpcs.find(exchange.path);
    if (route) {
      const visit = this.visit(exchange, route.endpoint.site, rpcProtocol(exchange));
      visit.method = route.endpoint.method;
      // Connect builds a URL from the host.
      if (hostOf(exchange) === undefined) exchange.send({ status: 400, headers: {} });
      else await serveRpc(route, visit);
    } else if (pages?.claims(exchange.path)) {
      await pages.handle(this.visit(exchange, pages.site, "rest"));
    } else {
      this.visit(exchange, SERVER, "rest");
      exchange.send(openApiReply());
    }
  }

  private ownerOf(path: string): RestMount {
    const folded = path.toLowerCase();
    const owner =
      this.longestFirst.find(({ prefix }) => folded.startsWith(prefix)) ??
      this.parts.owners.find(({ definition }) => definition.strayPaths?.test(folded));
    return owner?.rest ?? this.nobody;
  }

  private visit<Wire extends Exchange>(exchange: Wire, site: Site, protocol: Protocol): Visit<Wire> {
    const visit = new Visit(exchange, site, protocol, this.parts.log);
    this.parts.inFlight.track(visit);
    return visit;
  }

  /** A call whose client has left by then must not start: it would take a place, and never give it back. */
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

function asksForOpenApi({ path, method }: Exchange): boolean {
  return path === OPENAPI_PATH && (method === "GET" || method === "HEAD");
}
