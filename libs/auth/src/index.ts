export { type Grantor, keyAdminHandlers } from "./key-admin.ts";
export { type ApiKey, KeyStore, type KeyTerms } from "./key-store.ts";
export { basicCredentials, bearerToken, randomHex, secretMatcher } from "./secrets.ts";
