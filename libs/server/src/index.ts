export { adminTokenMatcher } from "./interceptors/operators.ts";
export type { LoadedService } from "./lifecycle/mount-service.ts";
export { type Server, type ServerOptions, startServer } from "./lifecycle/server.ts";
export { serverSettings } from "./settings.ts";
export { OPENAPI_PATH } from "./transport/dispatcher.ts";
export { CONSOLE_HEADER } from "./transport/http-middleware.ts";
export type { PageRequest, Pages } from "./transport/pages.ts";
export { readIdentity } from "./transport/tls-identity.ts";
