import type { IncomingHttpHeaders } from "node:http";
import { bearerToken } from "@hexad/auth";
import { SnapshotService } from "@hexad/contracts/hexad/kv/v1/snapshots_pb";
import type { Authenticator } from "@hexad/service";
import type { Authorize } from "../domain/acl/access.ts";
import { ANONYMOUS_SECRET } from "../domain/acl/built-in.ts";
import type { Identities, Identity } from "../domain/acl/identities.ts";
import { requireSnapshotRight } from "../domain/snapshots/snapshots.ts";

export function secretOf(headers: IncomingHttpHeaders): string {
  const named = headers["x-store-token"] || headers["x-consul-token"];
  return named ? String(named) : (bearerToken(headers.authorization) ?? ANONYMOUS_SECRET);
}

export function kvAuthenticator(identities: Identities, authorize: Authorize): Authenticator<Identity> {
  /** A snapshot is large, so it is not even read from a caller who may not restore it. */
  async function asRestorer(found: Promise<Identity>): Promise<Identity> {
    const access = await authorize(undefined, await found);
    requireSnapshotRight(access);
    return access.principal;
  }

  return {
    credential: secretOf,
    adminCredential(headers) {
      const secret = secretOf(headers);
      return secret === ANONYMOUS_SECRET ? undefined : secret;
    },
    asAdmin: ({ id, role }) => (role === undefined ? identities.admin : { ...identities.admin, id, role }),
    authenticate(headers, method) {
      const found = identities.authenticate(secretOf(headers));
      return method === SnapshotService.method.restoreSnapshot ? asRestorer(found) : found;
    },
  };
}
