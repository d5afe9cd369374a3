export type { Call, Caller, RunningService, ServiceContext, ServiceDefinition } from "./definition.ts";
export { type Handlers, implement, type Implementation } from "./implementation.ts";
export { OPENAPI_PATH } from "./openapi.ts";
export type { Pages, PageVisit } from "./pages.ts";
export { type Server, type ServerOptions, startServer } from "./server.ts";
export { commonSettings, connectServiceRedis, RESTORE_MARK, serverSettings, servicePrefix } from "./server-settings.ts";
export {
  type Environment,
  readSettings,
  type Setting,
  type SettingsOf,
  type SettingsSchema,
  settingTypes,
} from "./settings.ts";
export { readIdentity } from "./tls-identity.ts";
