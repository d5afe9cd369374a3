import { messageOf } from "@hexad/errors";
import { Exchange, type NodeRequest, type NodeResponse, type RestReply } from "@hexad/transcoder";
import type { Logger } from "pino";
import type { ServiceDefinition } from "./definition.ts";
import { endOfTurn } from "./end-of-turn.ts";
import { serveInLane, takesLane } from "./grpc-lane.ts";
import type { InFlight } from "./in-flight.ts";
import { OPENAPI_PATH } from "./openapi.ts";
import { hostOf, Origin } from "./origin.ts";
import type { MountedPages } from "./pages.ts";
import { RestMount } from "./rest-mount.ts";
import { rpcProtocol, type RpcRouter, serveRpc } from "./rpc-router.ts";
import { type Site, Visit } from "./visit.ts";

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
export function createDispatcher({ rpcs, owners, pages, openApiReply, inFlight, log }: Parts) {
  const longestFirst = owners
    .flatMap(({ definition, rest }) => definition.prefixes.map((prefix) => ({ prefix, rest })))
    .sort((a, b) => b.prefix.length - a.prefix.length);
  const nobody = new RestMount(SERVER, [], undefined, []);

  function ownerOf({ path }: Exchange): RestMount {
    const folded = path.toLowerCase();
    const owner =
      longestFirst.find(({ prefix }) => folded.startsWith(prefix)) ??
      owners.find(({ definition }) => definition.strayPaths?.test(folded));
    return owner?.rest ?? nobody;
  }

  async function dispatch(exchange: Exchange): Promise<void> {
    const rpc = rpcs.find(exchange);
    if (rpc) {
      const visit = inFlight.track(new Visit(exchange, rpc.endpoint.site, rpcProtocol(exchange), log));
      visit.method = rpc.endpoint.method;
      // Connect builds a URL from the host.
      if (hostOf(exchange) === undefined) exchange.send({ status: 400, headers: {} });
      else await (takesLane(rpc.endpoint, exchange) ? serveInLane : serveRpc)(rpc, visit);
    } else if (pages?.claims(exchange.path)) {
      await pages.handle(inFlight.track(new Visit(exchange, pages.site, "rest", log)));
    } else if (exchange.path === OPENAPI_PATH && ["GET", "HEAD"].includes(exchange.method)) {
      inFlight.track(new Visit(exchange, SERVER, "rest", log));
      exchange.send(openApiReply());
    } else {
      const mount = ownerOf(exchange);
      const visit = inFlight.track(new Visit(exchange, mount.site, "rest", log));
      await endOfTurn();
      await mount.handle(visit);
    }
  }

  return (request: NodeRequest, response: NodeResponse): void => {
    const exchange = new Exchange(request, response);
    dispatch(exchange).catch((error: unknown) => {
      log.error(`a request could not be answered: ${messageOf(error)}`);
      exchange.destroy();
    });
  };
}
