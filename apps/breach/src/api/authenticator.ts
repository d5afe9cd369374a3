import { bearerToken } from "@hexad/auth";
import type { Authenticator } from "@hexad/service";
import { accessDenied } from "../domain/errors.ts";
import type { Subscriber, Subscriptions } from "../domain/subscriptions.ts";

const KEY_HEADERS = ["breach-api-key", "hibp-api-key"] as const;

export function breachAuthenticator(subscriptions: Subscriptions): Authenticator<Subscriber> {
  return {
    credential: (headers) => (headers[KEY_HEADERS[0]] || headers[KEY_HEADERS[1]])?.toString(),

    adminCredential: (headers) =>
      KEY_HEADERS.some((name) => headers[name]) ? undefined : bearerToken(headers.authorization),

    // The admin may search, but has no subscription.
    asAdmin: (admin) => ({ ...admin, header: KEY_HEADERS[0] }),

    authenticate(headers) {
      const header = KEY_HEADERS.find((name) => headers[name]);
      if (header !== undefined) return subscriptions.subscriberOf(String(headers[header]), header);
      const bearer = bearerToken(headers.authorization);
      if (bearer !== undefined) return subscriptions.subscriberOf(bearer, "bearer token");
      return Promise.reject(accessDenied("KEY_MISSING", KEY_HEADERS.find((name) => name in headers) ?? KEY_HEADERS[0]));
    },
  };
}
