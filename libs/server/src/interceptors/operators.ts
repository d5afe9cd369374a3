import { secretMatcher } from "@hexad/auth";
import type { Users } from "@hexad/oidc";
import { derivedFrom, type Principal } from "@hexad/service";

const ADMIN: Principal = { kind: "admin", id: "admin" };

/** Undefined: the token is no operator's. It rejects for a user's token that is not valid. */
export type FindOperator = (token: string) => Principal | Promise<Principal> | undefined;

/** Tests a token against those that the settings have at that moment. */
export function adminTokenMatcher(settings: { adminTokens: string[] | undefined }): (token: string) => boolean {
  const matcher = derivedFrom(
    () => settings.adminTokens,
    (tokens = []) => secretMatcher(tokens),
  );
  return (token) => matcher()(token);
}

/** Finds a service's operators: the holder of its admin token, and the identity provider's users. */
export function operatorsOf(service: string, isAdminToken: (token: string) => boolean, users?: Users): FindOperator {
  return (token) => {
    if (isAdminToken(token)) return ADMIN;
    if (!users?.claims(token)) return undefined;
    return users.verify(token).then(({ id, roleIn }) => ({ kind: "admin", id, role: roleIn(service) }));
  };
}
