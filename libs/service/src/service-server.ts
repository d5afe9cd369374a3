import type { DescMethod } from "@bufbuild/protobuf";
import type { Redis } from "@hexad/redis";
import type { Dialect, RestRequest } from "@hexad/transcoder";
import type { Logger } from "pino";
import type { Registry } from "prom-client";
import type { Implementation } from "./implementation.ts";
import type { OpenApiAdditions } from "./openapi.ts";
import type { Authenticator } from "./principal.ts";
import type { SettingsOf, SettingsSchema } from "./settings.ts";

/** What a service exports from `./server`. */
export interface ServiceServer<Schema extends SettingsSchema = SettingsSchema> {
  settings: Schema;
  start(context: ServiceContext<Schema>): Promise<RunningService>;
}

export interface ServiceContext<Schema extends SettingsSchema = SettingsSchema> {
  settings: SettingsOf<Schema>;
  dataDir: string;
  /** HEXAD_DIGEST_KEY, if it is set. */
  digestKey: string | undefined;
  log: Logger;
  metrics: Registry;
  /** The service's own connection, under its own key prefix. It is made at the first call. */
  redis: () => Promise<Redis>;
  /** For a service whose users choose their own secrets, none of which may be the admin token. */
  isAdminToken: (token: string) => boolean;
  /** Aborts when the server starts to shut down. Calls that wait should then return. */
  draining: AbortSignal;
}

export interface RunningService {
  rpcs: Implementation[];
  dialect?: Dialect;
  openApi?: OpenApiAdditions;
  /** Small calls that never wait for other work, because a late one loses something, as with the renewal of a lock. */
  essential?: DescMethod[];
  /** Picks out more of them by their REST parameters, which are known before the body is read. */
  isEssential?: (method: DescMethod, parameters: RestRequest["parameters"]) => boolean;
  /** Told of a REST request before it is routed, to begin what it will probably need. It must be cheap, and not throw. */
  onArrival?: (request: Pick<RestRequest, "method" | "path">) => void;
  /** Calls that are answered even while the store may hold half of a restore. */
  storeless?: DescMethod[];
  /** Whether a REST call without a User-Agent header gets 403. */
  requireUserAgent?: boolean;
  authenticator?: Authenticator;
  /** The store of the service's keys, if it has one. */
  keys?: { authenticate(secret: string): Promise<unknown> };
  /** For a service that loads its data after it has started. While this is false, so is the replica's readiness. */
  isReady?: () => boolean;
  stop?: () => Promise<void>;
}
