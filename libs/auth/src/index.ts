export { type Grantor, keyAdminHandlers } from "./key-admin.ts";
export { type ApiKey, type KeyNaming, KeyStore, type KeyTerms } from "./key-store.ts";
export { bearerToken, randomHex, secretMatcher } from "./secrets.ts";
