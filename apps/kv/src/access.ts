import type { Scope as ScopeMessage } from "@hexad/contracts/hexad/kv/v1/common_pb";
import { type Identities, type Identity, rightsIn } from "./acl/identities.ts";
import type { Rights } from "./acl/rights.ts";
import type { Datacenter, Datacenters } from "./datacenters.ts";
import { resolveScope, type Scope } from "./scope.ts";

/** Where a call acts, and what its caller may do there as of now. */
export interface Access {
  datacenter: Datacenter;
  scope: Scope;
  rights: Rights;
  caller: Identity;
}

export type Admit = (asked: ScopeMessage | undefined, caller: Identity) => Promise<Access>;

/** For the calls that can afford a round trip to check their caller. */
export function admission(datacenters: Datacenters, identities: Identities): Admit {
  return async (asked, remembered) => {
    const datacenter = datacenters.of(asked);
    const caller = await identities.current(remembered);
    return { datacenter, scope: resolveScope(asked, caller.home), rights: rightsIn(caller, datacenter), caller };
  };
}
