import type { DescMethod } from "@bufbuild/protobuf";
import { type Dialect, type Exchange, type RestExchange, Transcoder } from "@hexad/transcoder";
import type { Endpoint } from "../interceptors/chain.ts";
import type { ServiceInfo, ServerRequest } from "../request.ts";
import { checkHeaderSize } from "./http-middleware.ts";

/** One service's REST routes, behind its HTTP middleware. */
export class RestRouter {
  readonly transcoder: Transcoder;
  private readonly endpoints: Map<DescMethod, Endpoint>;

  constructor(
    readonly service: ServiceInfo,
    endpoints: Endpoint[],
    dialect: Dialect | undefined,
    private readonly middleware: ((exchange: Exchange) => void)[],
    readonly onArrival?: (exchange: Exchange) => void,
  ) {
    this.endpoints = new Map(endpoints.map((endpoint) => [endpoint.method, endpoint]));
    this.transcoder = new Transcoder([...this.endpoints.keys()], dialect);
  }

  handle(request: ServerRequest<RestExchange>): Promise<void> {
    const { exchange } = request;
    return this.transcoder.handle(exchange, {
      screen: (method) => {
        request.method = method;
        checkHeaderSize(exchange);
        for (const check of this.middleware) check(exchange);
      },
      admit: (method) => this.endpoint(method).admit(request),
      invoke: (method, input) => this.endpoint(method).invoke(request, input),
      fail: (error) => request.fail(error),
    });
  }

  private endpoint(method: DescMethod): Endpoint {
    const endpoint = this.endpoints.get(method);
    if (endpoint === undefined) throw new Error(`${method.name} has a route, but no endpoint`);
    return endpoint;
  }
}
