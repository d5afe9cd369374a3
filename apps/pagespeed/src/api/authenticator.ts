import type { IncomingHttpHeaders } from "node:http";
import { bearerToken, type KeyStore } from "@hexad/auth";
import type { Authenticator, Principal } from "@hexad/service";
import { keyInvalid } from "../domain/errors.ts";
import type { Grants } from "../domain/keys.ts";

export const KEY_HEADER = "x-goog-api-key";

export class PagespeedAuthenticator implements Authenticator {
  constructor(
    private readonly keys: KeyStore<Grants>,
    private readonly options: { rpm: number; allowAnonymous: boolean },
  ) {}

  readonly credential = secretOf;

  /** Only a bearer token may be the admin token, since `?key=` ends up in logs. */
  adminCredential(headers: IncomingHttpHeaders): string | undefined {
    const bearer = bearerToken(headers.authorization);
    return secretOf(headers) === bearer ? bearer : undefined;
  }

  async authenticate(headers: IncomingHttpHeaders): Promise<Principal> {
    const { rpm, allowAnonymous } = this.options;
    const secret = secretOf(headers);
    if (secret === undefined && allowAnonymous) return { kind: "anonymous", id: "anonymous", rpm };
    if (secret === undefined) throw keyInvalid();
    const key = await this.keys.authenticate(secret);
    if (key === undefined) throw keyInvalid();
    return { kind: "key", id: key.id, rpm: key.rpm ?? rpm };
  }
}

function secretOf(headers: IncomingHttpHeaders): string | undefined {
  return headers[KEY_HEADER]?.toString() || bearerToken(headers.authorization);
}
