import type { IncomingHttpHeaders } from "node:http";
import { type ApiKey, bearerToken, type Grantor, KeyStore } from "@hexad/auth";
import type { Redis } from "@hexad/redis";
import type { Caller } from "@hexad/server";
import { keyInvalid } from "./errors.ts";

export const KEY_HEADER = "x-goog-api-key";

/** Every key allows the same. */
type Grants = Record<string, never>;

interface Terms {
  rpm: number;
  admitsAnonymous: boolean;
  isAdminToken: (token: string) => boolean;
}

/** Who may start runs. */
export class Callers implements Grantor<Grants> {
  readonly keys: KeyStore<Grants>;
  readonly grantFields = [];

  constructor(
    redis: Redis,
    private readonly terms: Terms,
  ) {
    this.keys = new KeyStore(redis);
  }

  async authenticate(headers: IncomingHttpHeaders): Promise<Caller> {
    const { rpm, admitsAnonymous, isAdminToken } = this.terms;
    const bearer = bearerToken(headers.authorization);
    const secret = headers[KEY_HEADER]?.toString() || bearer;
    if (secret === undefined && admitsAnonymous) return { id: "anonymous", rpm };
    if (secret === undefined) throw keyInvalid();
    if (secret === bearer && isAdminToken(bearer)) return { id: "admin" };
    const key = await this.keys.authenticate(secret);
    if (key === undefined) throw keyInvalid();
    return { id: key.id, rpm: key.rpm ?? rpm };
  }

  grant(): Promise<Grants> {
    return Promise.resolve({});
  }

  describe({ rpm }: ApiKey<Grants>) {
    return { rpm: rpm ?? this.terms.rpm };
  }
}
