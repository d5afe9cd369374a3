export { type Grantor, keyAdminHandlers, LATEST_END } from "./key-admin.ts";
export { type ApiKey, KeyStore, type KeyTerms } from "./key-store.ts";
export { basicCredentials, bearerToken, digestOf, randomHex, secretMatcher } from "./secrets.ts";
