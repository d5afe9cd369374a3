import type { DeleteRequest, PutRequest, ReleaseRequest } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { type Identities, type Identity, rightsIn } from "../acl/identities.ts";
import type { Datacenters } from "../datacenters.ts";
import { invalidSession, permissionDenied, sessionMissing, valueTooLarge } from "../errors.ts";
import { checkKey, checkPrefix, MAX_VALUE_BYTES } from "../key-names.ts";
import type { TxnOp } from "../kv-store.ts";
import { resolveScope } from "../scope.ts";

interface Written {
  applied: boolean;
  index: bigint;
}

/** Single writes. Each is a transaction of one operation, whose failed condition is an answer and not an error. */
export class Writes {
  constructor(
    private readonly datacenters: Datacenters,
    private readonly identities: Identities,
  ) {}

  put(request: Omit<PutRequest, "$typeName">, principal: Identity): Promise<Written> {
    const { key, value, flags, condition } = request;
    checkKey(key);
    if (value.length > MAX_VALUE_BYTES) throw valueTooLarge(MAX_VALUE_BYTES);
    switch (condition.case) {
      case "ifIndex":
        return this.write(request, principal, { verb: "cas", value, flags, index: condition.value });
      case "acquire":
        return this.write(request, principal, { verb: "lock", value, flags, session: condition.value });
      case "release":
        return this.write(request, principal, { verb: "unlock", value, flags, session: condition.value });
      case undefined:
        return this.write(request, principal, { verb: "set", value, flags });
    }
  }

  release(request: ReleaseRequest, principal: Identity): Promise<Written> {
    return this.put({ ...request, condition: { case: "release", value: request.session } }, principal);
  }

  delete(request: DeleteRequest, principal: Identity): Promise<Written> {
    const { key, mode } = request;
    if (mode.case === "recursive" && mode.value) {
      checkPrefix(key);
      return this.write(request, principal, { verb: "delete-tree" });
    }
    checkKey(key);
    return this.write(
      request,
      principal,
      mode.case === "ifIndex" ? { verb: "delete-cas", index: mode.value } : { verb: "delete" },
    );
  }

  private async write(
    request: Pick<PutRequest, "scope" | "key">,
    principal: Identity,
    operation: Omit<TxnOp, "scope" | "key">,
  ): Promise<Written> {
    const { key } = request;
    const datacenter = this.datacenters.of(request.scope);
    const { failures, index } = await this.identities.forWrite(principal, (identity, epoch) => {
      const scope = resolveScope(request.scope, identity.home);
      const rights = rightsIn(identity, datacenter);
      if (operation.verb !== "delete-tree") rights.require("write", "key", scope, key);
      else if (!rights.allowsTree("write", scope, key)) throw permissionDenied("key:write");
      return datacenter.store.write({ scope, key, ...operation }, epoch);
    });
    const reason = failures[0]?.reason;
    if (reason === "SESSION_MISSING") throw sessionMissing();
    if (reason === "INVALID_SESSION") throw invalidSession(operation.session ?? "");
    return { applied: reason === undefined, index: BigInt(index) };
  }
}
