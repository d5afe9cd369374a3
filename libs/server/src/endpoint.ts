import { type DescMethod, getOption, type Message } from "@bufbuild/protobuf";
import { bearerToken } from "@hexad/auth";
import { access, Audience } from "@hexad/contracts/hexad/api/v1/access_pb";
import type { RateLimiter } from "@hexad/rate-limit";
import { makerOf } from "@hexad/transcoder";
import type { AuthFailures } from "./auth-failures.ts";
import type { Caller, RunningService } from "./definition.ts";
import { adminTokenRequired, restoreUnfinished } from "./errors.ts";
import type { AccessRule, Implementation } from "./implementation.ts";
import type { Overload } from "./overload.ts";
import type { Site, Visit } from "./visit.ts";

/** What stands between a caller and a handler. Health and reflection have none of it. */
export interface Policies {
  isAdminToken?: (token: string) => boolean;
  authenticate?: RunningService["authenticate"];
  limiter?: () => Promise<RateLimiter>;
  overload?: Overload;
  isStoreInDoubt?: () => boolean;
  essential?: RunningService["essential"];
  authFailures?: AuthFailures;
}

/** An RPC with its policies. Every protocol goes through the same one. */
export interface Endpoint {
  site: Site;
  method: DescMethod;
  audience: Audience;
  /** Throws unless the caller may go on. */
  admit: (visit: Visit) => Promise<void> | undefined;
  invoke: (input: Message | AsyncIterable<Message>, visit: Visit) => Promise<Message> | AsyncIterable<Message>;
}

type Handler = (input: unknown, visit: Visit) => unknown;

export async function endpointsOf(site: Site, rpcs: Implementation[], policies: Policies = {}): Promise<Endpoint[]> {
  const endpoints: Endpoint[] = [];
  for (const { service: desc, handlers, access: table } of rpcs) {
    for (const method of desc.methods) {
      const name = `${desc.typeName}.${method.name}`;
      const handler = handlers[method.localName] as Handler | undefined;
      if (handler === undefined) throw new Error(`${name} has no handler`);
      const rule = table[method.localName] ?? getOption(method, access);
      const checkCaller = await admission(name, rule, policies);
      const admit = shedding(method, checkCaller, policies);
      endpoints.push({ site, method, audience: rule.audience, admit, invoke: invocation(method, handler) });
    }
  }
  return endpoints;
}

function shedding(
  method: DescMethod,
  next: Endpoint["admit"],
  { overload, essential, isStoreInDoubt }: Policies,
): Endpoint["admit"] {
  if (overload === undefined) return next;
  const habits = { essential: essential?.includes(method) ?? false, answerBytes: 0 };
  const isWatch = method.methodKind === "server_streaming";
  return (visit) => {
    if (isStoreInDoubt?.()) throw restoreUnfinished();
    overload.admit(visit, habits);
    if (isWatch) visit.onlyWaits();
    return next(visit);
  };
}

async function admission(name: string, rule: AccessRule, policies: Policies): Promise<Endpoint["admit"]> {
  const { authenticate, isAdminToken, authFailures } = policies;
  const refuse = (visit: Visit, failure: unknown) => {
    if (authFailures === undefined) throw failure;
    return authFailures.refuse(visit, failure);
  };
  if (rule.rateLimited && rule.audience !== Audience.KEY) throw new Error(`${name} is rate-limited, but takes no key`);
  switch (rule.audience) {
    case Audience.PUBLIC:
      return () => undefined;
    case Audience.ADMIN:
      return (visit) =>
        isAdminToken?.(bearerToken(visit.headers.authorization) ?? "")
          ? undefined
          : refuse(visit, adminTokenRequired());
    case Audience.KEY: {
      if (authenticate === undefined) throw new Error(`${name} takes a key, but its service has no keys`);
      const limiter = rule.rateLimited ? await policies.limiter?.() : undefined;
      return async (visit) => {
        let caller: Caller;
        try {
          caller = await authenticate(visit.headers);
        } catch (error) {
          return refuse(visit, error);
        }
        visit.caller = caller;
        if (limiter && caller.rpm !== undefined) await limiter.admit(caller.id, caller.rpm);
      };
    }
    default:
      throw new Error(`${name} does not say who may call it`);
  }
}

function invocation({ methodKind, output }: DescMethod, handler: Handler): Endpoint["invoke"] {
  const make = makerOf(output);
  if (methodKind === "unary" || methodKind === "client_streaming") {
    return async (input, visit) => {
      const result = handler(input, visit);
      return make((result instanceof Promise ? await result : result) as Message);
    };
  }
  return async function* (input, visit) {
    for await (const message of handler(input, visit) as AsyncIterable<Message>) yield make(message);
  };
}
