import type { Scope } from "@hexad/contracts/hexad/kv/v1/common_pb";
import type { RequestContext } from "@hexad/service";
import type { Access, Authorize } from "../domain/acl/access.ts";
import type { Identity } from "../domain/acl/identities.ts";
import { AnswerMemory } from "../domain/answer-memory.ts";
import type { Caller } from "../domain/catalog/caller.ts";

export interface Authority {
  authorize: Authorize;
  aclEpoch: () => Promise<number>;
}

type Handle<Request, Response> = (access: Access, request: Request, memory: AnswerMemory) => Promise<Response>;

export const nothing = () => ({});

export function handlerMakers({ authorize, aclEpoch }: Authority) {
  /** A handler that is given its caller's rights as they are now. */
  function authorized<Request extends { scope?: Scope }, Response>(handle: Handle<Request, Response>) {
    return async (request: Request, context: RequestContext<Identity>) =>
      handle(await authorize(request.scope, context.principal), request, new AnswerMemory(context));
  }

  /** The same for a read of what all datacenters share. Its index is taken first, so it is never ahead of the data. */
  function indexed<Request extends { scope?: Scope }, Response>(read: Handle<Request, Response>) {
    return authorized(async (access, request: Request, memory) => ({
      index: BigInt(await aclEpoch()),
      ...(await read(access, request, memory)),
    }));
  }

  return { authorized, indexed };
}

export function callerOf({ principal, address, headers }: RequestContext<Identity>): Caller {
  const namedNode = String(headers["x-store-node"] || headers["x-consul-node"] || "");
  return { principal, address, namedNode };
}
