export { auditDetails } from "./audit-details.ts";
export { boundedRead } from "./bounded-read.ts";
export { checkClientTls, readClientTls } from "./client-tls.ts";
export { commonSettings } from "./common-settings.ts";
export type { KeyService, ServiceDefinition } from "./definition.ts";
export { type AccessRule, type Handlers, implement, type Implementation } from "./implementation.ts";
export { isLargeResponse, type LargeResponse } from "./large-response.ts";
export { headerScheme, httpScheme, type OpenApiAdditions, type SecuritySchemes } from "./openapi.ts";
export type { Authenticator, Principal, Role } from "./principal.ts";
export type { AuditNote, RequestContext } from "./request-context.ts";
export { derivedFrom, readSecretFile, secretFileEvents } from "./secret-file.ts";
export {
  connectServiceRedis,
  keepsDataInRedis,
  RESTORE_MARK,
  servicePrefix,
  withoutAccepted,
} from "./service-redis.ts";
export type { RunningService, ServiceContext, ServiceServer } from "./service-server.ts";
export {
  type Environment,
  readSettings,
  type Setting,
  type SettingsOf,
  type SettingsSchema,
  settingTypes,
} from "./settings.ts";
