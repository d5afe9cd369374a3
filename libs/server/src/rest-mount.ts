import type { DescMethod } from "@bufbuild/protobuf";
import { type Dialect, type Exchange, type RestExchange, Transcoder } from "@hexad/transcoder";
import type { Endpoint } from "./endpoint.ts";
import type { Site, Visit } from "./visit.ts";
import { checkHeaderSize } from "./wire-rules.ts";

/** One service's REST routes, behind its wire rules. */
export class RestMount {
  readonly transcoder: Transcoder;
  private readonly endpoints: Map<DescMethod, Endpoint>;

  constructor(
    readonly site: Site,
    endpoints: Endpoint[],
    dialect: Dialect | undefined,
    private readonly wireRules: ((exchange: Exchange) => void)[],
  ) {
    this.endpoints = new Map(endpoints.map((endpoint) => [endpoint.method, endpoint]));
    this.transcoder = new Transcoder([...this.endpoints.keys()], dialect);
  }

  handle(visit: Visit<RestExchange>): Promise<void> {
    const { exchange } = visit;
    return this.transcoder.handle(exchange, {
      screen: (method) => {
        visit.method = method;
        checkHeaderSize(exchange);
        for (const check of this.wireRules) check(exchange);
      },
      admit: (method) => this.endpoint(method).admit(visit),
      invoke: (method, input) => this.endpoint(method).invoke(input, visit),
      fail: (error) => visit.fail(error),
    });
  }

  private endpoint(method: DescMethod): Endpoint {
    const endpoint = this.endpoints.get(method);
    if (endpoint === undefined) throw new Error(`${method.name} has a route, but no endpoint`);
    return endpoint;
  }
}
