import type { DescMethod, Message } from "@bufbuild/protobuf";
import type { ConnectError } from "@connectrpc/connect";
import { messageOf } from "@hexad/errors";
import { parseForm } from "./bind-body.ts";
import { allowOrigin, preflightReply } from "./cors.ts";
import { startDeadline } from "./deadline.ts";
import type { CorsPolicy, Dialect, RestReply } from "./dialect.ts";
import { methodNotAllowed, routeNotFound } from "./errors.ts";
import { parseParameters } from "./escapes.ts";
import type { Exchange, RestExchange } from "./exchange.ts";
import { type ApiDescription, describeRoutes } from "./openapi.ts";
import { readBody } from "./read-body.ts";
import { bodyOf, googleErrorReply, httpStatusOf } from "./replies.ts";
import { Route } from "./route.ts";
import { Router } from "./router.ts";
import { methodName, rulesOf } from "./rules.ts";
import { sendStream } from "./stream.ts";

/** A query in a body is read before the caller is known, since it may hold the key. */
const MAX_QUERY_BODY_BYTES = 64 << 10;

/** The server's side of one request, in the order in which it is asked. */
export interface RestCall {
  /** Throws to refuse the request by HTTP's own rules, whether or not it has a route. */
  screen(method: DescMethod | undefined): void;
  /** Runs the interceptors. Nothing is read or bound for a caller who is refused. */
  admit(method: DescMethod): Promise<void> | undefined;
  /** Runs the handler. */
  invoke(method: DescMethod, input: Message): Promise<Message> | AsyncIterable<Message>;
  /** Turns anything thrown into what the caller may see. */
  fail(error: unknown): ConnectError;
}

/** Serves the google.api.http rules of some RPCs. Whatever can be wrong with them throws in the constructor. */
export class Transcoder {
  private readonly router: Router<Route>;
  private readonly routes: Route[] = [];

  constructor(
    methods: readonly DescMethod[],
    private readonly dialect: Dialect = {},
  ) {
    this.router = new Router(dialect.routing);
    const rules = methods.filter(({ parent }) => !dialect.unrouted?.includes(parent)).flatMap(rulesOf);
    for (const rule of rules) {
      try {
        const route = new Route(rule, dialect);
        this.routes.push(route);
        const rival = this.router.add(rule.httpMethod, rule.template, route);
        if (rival) throw new Error(`it takes the same requests as ${methodName(rival.rule.method)}`);
      } catch (error) {
        throw new Error(`bad HTTP rule on ${methodName(rule.method)}: ${messageOf(error)}`, { cause: error });
      }
    }
    for (const { method } of dialect.methods ?? []) {
      if (!rules.some((rule) => rule.method === method))
        throw new Error(`${methodName(method)} has a dialect, but no route`);
    }
  }

  /** Adds the routes to an OpenAPI document. `more` gives what else is known of an RPC's operations. */
  describe(into: ApiDescription, more?: (method: DescMethod) => object): void {
    describeRoutes(this.routes, this.dialect, into, more);
  }

  /** Answers one request, whatever happens. */
  async handle(exchange: RestExchange, call: RestCall): Promise<void> {
    let cors = this.dialect.cors;
    let deadline: NodeJS.Timeout | undefined;
    try {
      const preflightFor =
        exchange.method === "OPTIONS" ? exchange.headers["access-control-request-method"] : undefined;
      const override = this.methodOverride(exchange);
      const match = this.match(preflightFor ?? override ?? exchange.method, exchange, call);
      const { route } = match;
      if (route) cors = route.cors;
      call.screen(route?.rule.method);
      if (route === undefined) throw this.unmatched(exchange, match.allowed);
      if (preflightFor !== undefined) {
        if (cors === undefined) throw methodNotAllowed([route.rule.httpMethod]);
        this.send(exchange, preflightReply(route.rule.httpMethod, cors), cors);
        return;
      }

      const { method } = route.rule;
      deadline = startDeadline(exchange);
      this.readQuery(exchange, override === "GET" ? await readBody(exchange, MAX_QUERY_BODY_BYTES) : undefined);
      const admission = call.admit(method);
      if (admission) await admission;
      const body =
        route.maxBodyBytes === undefined ? undefined : await readBody(exchange, route.maxBodyBytes, route.takesRawBody);
      const input = route.bind(exchange, match.values, body);
      if (exchange.aborted) throw exchange.aborted;

      const result = call.invoke(method, input);
      if (result instanceof Promise) {
        const output = await (deadline ? exchange.untilAborted(result) : result);
        this.send(exchange, route.reply(output, input, exchange), cors);
      } else {
        const headers = {};
        if (cors) allowOrigin(headers, cors);
        const errorJson = (error: unknown) => this.inBandError(call.fail(error), exchange);
        await sendStream(exchange, { route, input, outputs: result, headers, errorJson });
      }
    } catch (error) {
      const failure = call.fail(error);
      if (exchange.status !== undefined) exchange.destroy();
      else this.send(exchange, this.errorReply(failure, exchange), cors);
    } finally {
      clearTimeout(deadline);
    }
  }

  /** Google's Java client sends PATCH in this way, and its Java and Python clients a GET whose URL is long. */
  private methodOverride({ method, headers }: Exchange): string | undefined {
    if (method !== "POST" || !this.dialect.methodOverride) return undefined;
    return headers["x-http-method-override"]?.toString().toUpperCase() || undefined;
  }

  private match(httpMethod: string, exchange: Exchange, call: RestCall) {
    try {
      return this.router.match(httpMethod, exchange.path);
    } catch (error) {
      // HTTP's own rules come before a bad escape, as they do before everything.
      call.screen(undefined);
      throw error;
    }
  }

  private unmatched(exchange: Exchange, allowed: string[]): ConnectError {
    return allowed.length > 0 ? methodNotAllowed(allowed) : (this.dialect.unmatched?.(exchange) ?? routeNotFound());
  }

  private readQuery(exchange: Exchange, form: Buffer | undefined): void {
    if (exchange.query === "" && form === undefined) return;
    exchange.parameters = parseParameters(exchange.query, "query");
    if (form) exchange.parameters = [...exchange.parameters, ...parseForm(form, exchange.headers["content-type"])];
    for (const [parameter, header] of Object.entries(this.dialect.parameters?.asHeaders ?? {})) {
      const value = exchange.parameters.find(([name]) => name === parameter)?.[1];
      if (value) exchange.headers[header] = value;
    }
  }

  private errorReply(error: ConnectError, exchange: Exchange): RestReply {
    const status = httpStatusOf(error);
    const reply = this.dialect.errors?.reply(error, status, exchange) ?? googleErrorReply(error, status);
    error.metadata.forEach((value, name) => (reply.headers[name] = value));
    if (reply.status === 429) reply.headers["retry-after"] ??= "1";
    return reply;
  }

  private inBandError(error: ConnectError, exchange: Exchange): string {
    const reply = this.errorReply(error, exchange);
    const text = bodyOf(reply).toString();
    if (this.dialect.errors === undefined) return text;
    return `{"error":${reply.headers["content-type"]?.includes("json") ? text : JSON.stringify(text)}}`;
  }

  private send(exchange: Exchange, reply: RestReply, cors: CorsPolicy | undefined): void {
    if (cors) allowOrigin(reply.headers, cors);
    exchange.send(this.dialect.finish?.(reply, exchange) ?? reply);
  }
}
