import type { ConnectError } from "@connectrpc/connect";
import type { NodeExchange, RestReply } from "@hexad/transcoder";
import type { Host } from "./mount-service.ts";
import { Origin } from "./origin.ts";
import type { Site, Visit } from "./visit.ts";

export interface PageVisit {
  exchange: NodeExchange;
  /** Aborts when the server starts to shut down. */
  draining: AbortSignal;
  /** Throws a failure to authenticate, after counting it against the client as for any service. */
  refuse: (failure: ConnectError) => Promise<never>;
}

/** Paths on the API ports that belong to no RPC. */
export interface Pages {
  /** Stands for a service's name in logs and metrics. */
  name: string;
  claims: (path: string) => boolean;
  /** Undefined: it has answered on the exchange itself. */
  answer: (visit: PageVisit) => Promise<RestReply | undefined>;
  errorReply: (error: ConnectError) => RestReply;
}

export interface MountedPages {
  site: Site;
  claims: Pages["claims"];
  handle(visit: Visit<NodeExchange>): Promise<void>;
}

export function mountPages(pages: Pages, { settings, draining, authFailures }: Host): MountedPages {
  return {
    site: { service: pages.name, origin: new Origin({ trustedProxies: settings.trustedProxies }) },
    claims: pages.claims,
    async handle(visit) {
      const { exchange } = visit;
      const reply = await pages
        .answer({ exchange, draining, refuse: (failure) => authFailures.refuse(visit, failure) })
        .catch((error: unknown) => pages.errorReply(visit.fail(error)));
      if (reply) exchange.send(reply);
    },
  };
}
