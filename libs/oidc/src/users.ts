import { isApiError } from "@hexad/errors";
import type { Role } from "@hexad/service";
import { createRemoteJWKSet, decodeJwt, errors, type JWTPayload, jwtVerify, type JWTVerifyGetKey } from "jose";
import { LRUCache } from "lru-cache";
import type { Configuration } from "openid-client";
import { issuerUnavailable, signInInvalid } from "./errors.ts";
import { discover, isSecure } from "./provider.ts";
import { roleOf } from "./roles.ts";
import type { OidcSettings } from "./settings.ts";

/** A token that names an unknown key makes us fetch the keys again, but no more often than this. */
const REFETCH_MS = 1000;
/** How long a key that the provider has withdrawn may still be trusted. */
const KEYS_FRESH_MS = 5 * 60_000;
const VERIFIED_FRESH_MS = 10_000;

export interface User {
  /** Their verified e-mail address, or else their `sub`. */
  id: string;
  expiresMs: number;
  roleIn: (service: string) => Role;
}

/** Recognises the users of the identity provider. It asks the provider nothing until the first of them calls. */
export class Users {
  private readonly verified = new LRUCache<string, User>({ max: 1000, ttl: VERIFIED_FRESH_MS });
  private discovery?: Promise<Configuration>;
  private secretInUse?: string;
  private keys?: JWTVerifyGetKey;

  constructor(readonly settings: OidcSettings) {}

  /** Whether the token says that it is the issuer's. Any other is left to the service, which may have JWTs of its own. */
  claims(token: string): boolean {
    if (!token.startsWith("ey")) return false;
    try {
      return decodeJwt(token).iss?.replace(/\/$/, "") === this.settings.issuer.replace(/\/$/, "");
    } catch {
      return false;
    }
  }

  /** Fails with SIGN_IN_INVALID, or with ISSUER_UNAVAILABLE if it cannot tell. */
  async verify(token: string): Promise<User> {
    const known = this.verified.get(token);
    if (known && known.expiresMs > Date.now()) return known;
    const { clientId, cliClientId = clientId } = this.settings;
    const { issuer, jwks_uri: keysUrl = "" } = (await this.provider()).serverMetadata();
    const expected = { issuer, audience: [clientId, cliClientId], requiredClaims: ["sub", "exp"] };
    const { payload } = await jwtVerify(token, (this.keys ??= keysAt(keysUrl)), expected).catch(explain);
    const user = this.userOf(payload);
    this.verified.set(token, user);
    return user;
  }

  /** The console's client. After a failure, the provider is asked again a little later. */
  provider(): Promise<Configuration> {
    const { issuer, clientId } = this.settings;
    const secret = this.settings.clientSecret();
    if (secret !== this.secretInUse) [this.secretInUse, this.discovery] = [secret, undefined];
    return (this.discovery ??= discover(issuer, clientId, secret).catch((error: unknown) => {
      setTimeout(() => (this.discovery = undefined), REFETCH_MS).unref();
      throw error;
    }));
  }

  private userOf(payload: JWTPayload): User {
    const { sub = "", exp = 0, email, email_verified: isVerified } = payload;
    const { groupsClaim, roles } = this.settings;
    // The name of a claim may be a URL, whose dots lead nowhere.
    const groups = [payload[groupsClaim] ?? groupsClaim.split(".").reduce(memberOf, payload)].flat();
    return {
      id: typeof email === "string" && (isVerified === true || isVerified === "true") ? email : sub,
      expiresMs: exp * 1000,
      roleIn: (service) => roleOf(roles, groups, service),
    };
  }
}

function memberOf(object: unknown, name: string): unknown {
  return (object as Record<string, unknown> | undefined)?.[name];
}

function keysAt(url: string): JWTVerifyGetKey {
  if (!isSecure(url)) throw issuerUnavailable(new Error("its jwks_uri is not an HTTPS address"));
  const keys = createRemoteJWKSet(new URL(url), { cooldownDuration: REFETCH_MS, cacheMaxAge: KEYS_FRESH_MS });
  const faultsOfToken = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];
  return (header, token) =>
    keys(header, token).catch((error: unknown) => {
      throw faultsOfToken.some((fault) => error instanceof fault) ? error : issuerUnavailable(error);
    });
}

function explain(error: unknown): never {
  if (isApiError(error)) throw error;
  if (error instanceof errors.JWTExpired) throw signInInvalid("it has expired");
  if (error instanceof errors.JWTClaimValidationFailed) throw signInInvalid(`its "${error.claim}" is missing or wrong`);
  throw signInInvalid("the identity provider did not sign it");
}
