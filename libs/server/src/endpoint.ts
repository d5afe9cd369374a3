import { create, type DescMethod, getOption, type Message } from "@bufbuild/protobuf";
import { bearerToken } from "@hexad/auth";
import { access, Audience } from "@hexad/contracts/hexad/api/v1/access_pb";
import type { RateLimiter } from "@hexad/rate-limit";
import type { RunningService } from "./definition.ts";
import { adminTokenRequired } from "./errors.ts";
import type { AccessRule, Implementation } from "./implementation.ts";
import type { Site, Visit } from "./visit.ts";

/** What the RPCs that are not public need. */
export interface Policies {
  isAdminToken?: (token: string) => boolean;
  authenticate?: RunningService["authenticate"];
  limiter?: () => Promise<RateLimiter>;
}

/** An RPC with its policies. Every protocol goes through the same one. */
export interface Endpoint {
  site: Site;
  method: DescMethod;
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
      const admit = await admission(name, table[method.localName] ?? getOption(method, access), policies);
      endpoints.push({ site, method, admit, invoke: invocation(method, handler) });
    }
  }
  return endpoints;
}

async function admission(name: string, rule: AccessRule, policies: Policies): Promise<Endpoint["admit"]> {
  const { authenticate, isAdminToken } = policies;
  if (rule.rateLimited && rule.audience !== Audience.KEY) throw new Error(`${name} is rate-limited, but takes no key`);
  switch (rule.audience) {
    case Audience.PUBLIC:
      return () => undefined;
    case Audience.ADMIN:
      return ({ headers }) => {
        if (!isAdminToken?.(bearerToken(headers.authorization) ?? "")) throw adminTokenRequired();
      };
    case Audience.KEY: {
      if (authenticate === undefined) throw new Error(`${name} takes a key, but its service has no keys`);
      const limiter = rule.rateLimited ? await policies.limiter?.() : undefined;
      return async (visit) => {
        const caller = await authenticate(visit.headers);
        visit.caller = caller;
        if (limiter && caller.rpm !== undefined) await limiter.admit(caller.id, caller.rpm);
      };
    }
    default:
      throw new Error(`${name} does not say who may call it`);
  }
}

function invocation({ methodKind, output }: DescMethod, handler: Handler): Endpoint["invoke"] {
  if (methodKind === "unary" || methodKind === "client_streaming") {
    return async (input, visit) => create(output, (await handler(input, visit)) as Message);
  }
  return async function* (input, visit) {
    for await (const message of handler(input, visit) as AsyncIterable<Message>) yield create(output, message);
  };
}
