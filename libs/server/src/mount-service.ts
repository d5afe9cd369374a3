import { resolve } from "node:path";
import { secretMatcher } from "@hexad/auth";
import { createRateLimiter, type RateLimiter } from "@hexad/rate-limit";
import type { Redis } from "@hexad/redis";
import type { AuthFailures } from "./auth-failures.ts";
import type { RunningService, ServiceDefinition } from "./definition.ts";
import { type Endpoint, endpointsOf } from "./endpoint.ts";
import type { MemoryWatch } from "./memory-watch.ts";
import { Origin } from "./origin.ts";
import type { Overload } from "./overload.ts";
import type { RedisWatch } from "./redis-watch.ts";
import { RestMount } from "./rest-mount.ts";
import { commonSettings, type serverSettings } from "./server-settings.ts";
import { type Environment, readSettings, type SettingsOf } from "./settings.ts";
import type { Telemetry } from "./telemetry.ts";
import { checkUserAgent } from "./wire-rules.ts";

/** What a server lends to each of its services. */
export interface Host {
  env: Environment;
  settings: SettingsOf<typeof serverSettings>;
  telemetry: Telemetry;
  redisWatch: RedisWatch;
  memory: MemoryWatch;
  overload: Overload;
  authFailures: AuthFailures;
  /** Aborts when the server is told to stop. It goes on serving until `draining` does. */
  leaving: AbortSignal;
  draining: AbortSignal;
  httpsPort: () => number | undefined;
  /** Adds a step to the shutdown. Steps run last first. */
  onStop: (step: () => unknown) => void;
}

export interface MountedService {
  definition: ServiceDefinition;
  running: RunningService;
  isAdminToken: (token: string) => boolean;
  endpoints: Endpoint[];
  rest: RestMount;
}

/** Checks a service's settings, and returns what starts it. So no service starts while another's settings are bad. */
export function prepareService(definition: ServiceDefinition, host: Host): () => Promise<MountedService> {
  const { name } = definition;
  const { env, telemetry } = host;
  const { dataDir, redisUrl, adminTokens, publicUrl } = readSettings(commonSettings, env, name);
  const settings = readSettings(definition.settings, env);
  if (redisUrl === undefined) throw new Error(`${name} needs a Redis: set HEXAD_REDIS_URL`);
  if (adminTokens === undefined)
    throw new Error(`${name} needs an admin token: set HEXAD_ADMIN_TOKEN to a long random secret`);

  const { requireHttps, tlsCert, trustedProxies = [] } = host.settings;
  const redirects = definition.httpsOnly && requireHttps;
  if (redirects && tlsCert === undefined && trustedProxies.length === 0) {
    throw new Error(
      `${name} redirects plain REST calls to HTTPS, but nothing would answer there. Set HEXAD_TLS_CERT and ` +
        "HEXAD_TLS_KEY, or name the proxy that ends TLS in HEXAD_TRUSTED_PROXIES, or set HEXAD_REQUIRE_HTTPS=false",
    );
  }

  const site = { service: name, origin: new Origin({ trustedProxies, publicUrl, httpsPort: host.httpsPort }) };
  const log = telemetry.log.child({ service: name });
  let connection: Promise<Redis> | undefined;
  let limiter: Promise<RateLimiter> | undefined;
  const redis = () => (connection ??= host.redisWatch.connect(name, redisUrl, log));

  return async () => {
    const { draining } = host;
    const metrics = telemetry.registry;
    const isAdminToken = secretMatcher(adminTokens);
    const running = await definition.start({
      settings,
      dataDir: resolve(dataDir),
      log,
      metrics,
      redis,
      isAdminToken,
      draining,
    });
    host.onStop(() => running.stop?.());
    const endpoints = await endpointsOf(site, running.rpcs, {
      isAdminToken,
      authenticate: running.authenticate,
      limiter: () => (limiter ??= redis().then(createRateLimiter)),
      overload: host.overload,
      isStoreInDoubt: () => host.redisWatch.isInDoubt(name),
      essential: running.essential,
      authFailures: host.authFailures,
    });
    const wireRules = [
      ...(redirects ? [site.origin.requireHttps.bind(site.origin)] : []),
      ...(running.requireUserAgent ? [checkUserAgent] : []),
    ];
    const rest = new RestMount(site, endpoints, running.dialect, wireRules);
    return { definition, running, isAdminToken, endpoints, rest };
  };
}
