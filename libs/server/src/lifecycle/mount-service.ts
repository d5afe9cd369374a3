import { resolve } from "node:path";
import type { AuditTrail } from "@hexad/audit";
import { createRateLimiter, failOpen, type RateLimiter } from "@hexad/rate-limit";
import type { Redis } from "@hexad/redis";
import {
  commonSettings,
  keepsDataInRedis,
  readSettings,
  type RunningService,
  type ServiceDefinition,
  type ServiceServer,
} from "@hexad/service";
import type { Exchange } from "@hexad/transcoder";
import { audit } from "../interceptors/audit.ts";
import { authenticate } from "../interceptors/authenticate.ts";
import { type Endpoint, endpointsOf } from "../interceptors/chain.ts";
import { adminTokenMatcher, type FindOperator, operatorsOf } from "../interceptors/operators.ts";
import { rateLimit } from "../interceptors/rate-limit.ts";
import { requireStore } from "../interceptors/require-store.ts";
import { PublicUrlResolver } from "../public-url.ts";
import { checkUserAgent, CONSOLE_HEADER } from "../transport/http-middleware.ts";
import { RestRouter } from "../transport/rest-router.ts";
import type { ServerRuntime } from "./runtime.ts";

export type LoadedService = ServiceDefinition & ServiceServer;

export interface MountedService {
  definition: ServiceDefinition;
  running: RunningService;
  findOperator: FindOperator;
  trail: AuditTrail;
  digestKey: string | undefined;
  endpoints: Endpoint[];
  rest: RestRouter;
}

export function allReady(mounted: MountedService[]): boolean {
  return mounted.every(({ running }) => running.isReady?.() ?? true);
}

/** Checks a service's settings, and returns what starts it. So no service starts while another's settings are bad. */
export function prepareService(definition: LoadedService, runtime: ServerRuntime): () => Promise<MountedService> {
  const { name } = definition;
  const { env, telemetry, redisHealth, draining, httpsPort } = runtime;
  const common = readSettings(commonSettings, env, name);
  const { dataDir, publicUrl, digestKey } = common;
  const redisUrl = common.redisUrl === undefined ? undefined : () => common.redisUrl ?? "";
  const settings = readSettings(definition.settings, env);
  const needsRedis = keepsDataInRedis(definition, env);
  if (needsRedis && redisUrl === undefined) {
    const other = definition.replacesRedis ? `, or ${definition.replacesRedis} for its other store` : "";
    throw new Error(`${name} needs a Redis: set HEXAD_REDIS_URL${other}`);
  }
  if (common.adminTokens === undefined)
    throw new Error(`${name} needs an admin token: set HEXAD_ADMIN_TOKEN to a long random secret`);

  const { requireHttps, tlsCert, trustedProxies = [] } = runtime.settings;
  const redirects = definition.httpsOnly && requireHttps;
  if (redirects && tlsCert === undefined && trustedProxies.length === 0) {
    throw new Error(
      `${name} redirects plain REST calls to HTTPS, but nothing would answer there. Set HEXAD_TLS_CERT and ` +
        "HEXAD_TLS_KEY, or name the proxy that ends TLS in HEXAD_TRUSTED_PROXIES, or set HEXAD_REQUIRE_HTTPS=false",
    );
  }

  const service = { name, urls: new PublicUrlResolver({ trustedProxies, publicUrl, httpsPort }) };
  const log = telemetry.log.child({ service: name });
  let connection: Promise<Redis> | undefined;
  function redis(): Promise<Redis> {
    if (!needsRedis || redisUrl === undefined) throw new Error(`${name} uses Redis, which is not among its stores`);
    return (connection ??= redisHealth.connect(name, redisUrl, log));
  }

  async function rateLimiter(): Promise<RateLimiter> {
    if (needsRedis) return createRateLimiter(await redis());
    if (redisUrl !== undefined)
      return failOpen(createRateLimiter(await redisHealth.connectForLimits(name, redisUrl, log)));
    let hasWarned = false;
    return {
      admit() {
        if (!hasWarned) log.warn("a rate limit is set, but none applies without HEXAD_REDIS_URL");
        hasWarned = true;
        return Promise.resolve();
      },
    };
  }

  return async () => {
    const isAdminToken = adminTokenMatcher(common);
    const findOperator = operatorsOf(name, isAdminToken, runtime.users);
    const trail = runtime.auditTrails.open(name, redisUrl);
    const context = { settings, dataDir: resolve(dataDir), digestKey, log, metrics: telemetry.registry };
    const running = await definition.start({ ...context, redis, isAdminToken, draining });
    runtime.onStop(() => running.stop?.());
    const endpoints = await endpointsOf(service, running.rpcs, [
      audit(trail, digestKey),
      requireStore(() => redisHealth.isInDoubt(name), running.storeless),
      runtime.loadShedder.interceptor(running),
      authenticate({ findOperator, authenticator: running.authenticator }, runtime.authFailures),
      rateLimit(rateLimiter),
    ]);
    const requireHttps = (exchange: Exchange) => {
      const token = exchange.headers[CONSOLE_HEADER];
      if (typeof token !== "string" || !isAdminToken(token)) service.urls.requireHttps(exchange);
    };
    const middleware = [...(redirects ? [requireHttps] : []), ...(running.requireUserAgent ? [checkUserAgent] : [])];
    const rest = new RestRouter(service, endpoints, running.dialect, middleware, running.onArrival);
    return { definition, running, findOperator, trail, digestKey, endpoints, rest };
  };
}
