import type { IncomingHttpHeaders } from "node:http";
import type { DescMethod } from "@bufbuild/protobuf";
import type { Redis } from "@hexad/redis";
import type { Dialect } from "@hexad/transcoder";
import type { Logger } from "pino";
import type { Registry } from "prom-client";
import type { Implementation } from "./implementation.ts";
import type { SettingsOf, SettingsSchema } from "./settings.ts";

/** The holder of a key. Services add what their handlers need to know. */
export interface Caller {
  /** Not secret: it is logged, and rate limits count by it. */
  id: string;
  /** Absent: no limit. */
  rpm?: number;
}

/** What a handler knows about its call, whatever the protocol. */
export interface Call<Who = unknown> {
  readonly headers: IncomingHttpHeaders;
  /** Aborts when the caller has gone or its deadline has passed. */
  readonly signal: AbortSignal;
  /** The start of absolute links to this service, without a slash at its end. It throws for a malformed host. */
  readonly baseUrl: string;
  /** What `authenticate` returned. Only RPCs for AUDIENCE_KEY have one. */
  readonly caller: Who;
  /** Says that the call now waits for an event, and so no longer counts against HEXAD_MAX_REQUESTS. */
  onlyWaits?(): void;
}

export interface ServiceContext<Schema extends SettingsSchema = SettingsSchema> {
  settings: SettingsOf<Schema>;
  dataDir: string;
  log: Logger;
  metrics: Registry;
  /** The service's own connection, under its own key prefix. It is made at the first call. */
  redis: () => Promise<Redis>;
  /** For a service that takes the admin token as a credential of its own API. */
  isAdminToken: (token: string) => boolean;
  /** Aborts when the server starts to shut down. Calls that wait should then return. */
  draining: AbortSignal;
}

export interface RunningService {
  rpcs: Implementation[];
  dialect?: Dialect;
  /** Small calls that are shed last, because refusing one loses something, as with the renewal of a lock. */
  essential?: DescMethod[];
  /** Whether a REST call without a User-Agent header gets 403. */
  requireUserAgent?: boolean;
  /** Finds the caller of an RPC for AUDIENCE_KEY, or throws. */
  authenticate?: (headers: IncomingHttpHeaders) => Promise<Caller>;
  /** The store of the service's keys, if it has one. */
  keys?: { authenticate(secret: string): Promise<unknown> };
  stop?: () => Promise<void>;
}

export interface ServiceDefinition<Schema extends SettingsSchema = SettingsSchema> {
  name: string;
  /** The starts of the REST paths that it owns, in lower case. The longest match wins. */
  prefixes: string[];
  /** Paths, in lower case, that no service owns but that look like its requests sent to a wrong base URL. */
  strayPaths?: RegExp;
  /** Whether plain REST calls are redirected to HTTPS. */
  httpsOnly?: boolean;
  settings: Schema;
  start(context: ServiceContext<Schema>): Promise<RunningService>;
}
