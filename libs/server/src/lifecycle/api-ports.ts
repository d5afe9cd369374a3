import type { ServiceDefinition } from "@hexad/service";
import { Gauge } from "prom-client";
import { auditService } from "../builtin/audit.ts";
import { healthService } from "../builtin/health.ts";
import { monitorService } from "../builtin/monitor.ts";
import { openApiReplier } from "../builtin/openapi.ts";
import { operatorsOfAny } from "../builtin/operators.ts";
import { readinessReply } from "../builtin/ops.ts";
import { reflectionServices } from "../builtin/reflection.ts";
import { signInService } from "../builtin/sign-in.ts";
import { servedElsewhere } from "../errors.ts";
import { audit } from "../interceptors/audit.ts";
import { authenticate } from "../interceptors/authenticate.ts";
import { endpointsOf } from "../interceptors/chain.ts";
import { MemoryBudget } from "../interceptors/memory-budget.ts";
import { availableMegabytes } from "../observability/memory-monitor.ts";
import { PublicUrlResolver } from "../public-url.ts";
import { Connections } from "../transport/connection-limits.ts";
import { Dispatcher, SERVER } from "../transport/dispatcher.ts";
import { InFlight } from "../transport/in-flight.ts";
import { ApiListeners } from "../transport/listeners.ts";
import { mountPages, type Pages } from "../transport/pages.ts";
import { RestRouter } from "../transport/rest-router.ts";
import { RpcRouter } from "../transport/rpc-router.ts";
import { expiryOf, type IdentityFiles, readIdentity, watchIdentity } from "../transport/tls-identity.ts";
import { allReady, type MountedService } from "./mount-service.ts";
import type { ServerRuntime } from "./runtime.ts";

const CONNECTIONS_PER_MEGABYTE = 16;

interface OtherRoutes {
  elsewhere?: ServiceDefinition[];
  pages?: Pages;
}

/** Joins the services, the built-in RPCs and the pages behind the two API ports. */
export async function createListeners(
  mounted: MountedService[],
  { elsewhere = [], pages }: OtherRoutes,
  runtime: ServerRuntime,
) {
  const { telemetry, settings } = runtime;
  const timeoutMs = settings.clientTimeoutSeconds * 1000;
  const memoryBudget = new MemoryBudget(runtime.memory);
  const inFlight = new InFlight(timeoutMs, runtime, memoryBudget, (request) => telemetry.record(request));
  const rpcs = new RpcRouter([
    ...mounted.flatMap(({ endpoints }) => endpoints),
    ...(await builtinEndpoints(mounted, runtime)),
  ]);
  const absent = elsewhere.map((definition) => {
    const dialect = { unmatched: () => servedElsewhere(definition.name) };
    return { definition, rest: new RestRouter(SERVER, [], dialect, []) };
  });
  const owners = [...mounted, ...absent];

  const { trustedProxies, maxConnections, memoryLimitMb, maxConnectionAgeSeconds } = settings;
  const proxies = new PublicUrlResolver({ trustedProxies });
  const limits = {
    total: maxConnections ?? CONNECTIONS_PER_MEGABYTE * (memoryLimitMb ?? availableMegabytes()),
    perClient: settings.maxConnectionsPerClient,
    isProxy: (address: string) => proxies.isProxy(address),
  };
  const listeners = new ApiListeners(
    new Dispatcher({
      rpcs,
      owners,
      pages: pages && mountPages(pages, runtime),
      openApiReply: openApiReplier(mounted),
      readinessReply: () => readinessReply(runtime.phase()),
      inFlight,
      memoryBudget,
      log: telemetry.log,
    }),
    new Connections(limits, telemetry.registry),
    {
      timeoutMs,
      keepAliveMs: settings.keepAliveSeconds * 1000,
      maxAgeMs: maxConnectionAgeSeconds && maxConnectionAgeSeconds * 1000,
    },
  );
  runtime.stopping.addEventListener("abort", () => inFlight.stopKeepingAlive());
  runtime.onStop(async () => {
    listeners.stopAccepting();
    await inFlight.drain(settings.drainTimeoutSeconds * 1000);
    listeners.closeConnections();
  });
  return listeners;
}

export async function listenTls(
  listeners: ApiListeners,
  files: IdentityFiles,
  { settings, telemetry, onStop }: ServerRuntime,
) {
  const identity = await readIdentity(files);
  const expiry = new Gauge({
    name: "hexad_tls_certificate_expiry_seconds",
    help: "When the certificate in use ends, in Unix time.",
    registers: [telemetry.registry],
  });
  expiry.set(expiryOf(identity));
  const address = { host: settings.host, port: settings.httpsPort, setting: "HEXAD_HTTPS_PORT" };
  const port = await listeners.listenTls(address, identity);
  const replace = (latest: typeof identity) => {
    listeners.replaceIdentity(latest);
    expiry.set(expiryOf(latest));
  };
  const watch = watchIdentity(files, identity, replace, telemetry.log);
  onStop(() => clearInterval(watch));
  return port;
}

/** The RPCs that every server has. They belong to no service, so their own audit events go to the log alone. */
function builtinEndpoints(mounted: MountedService[], runtime: ServerRuntime) {
  const served = mounted.flatMap(({ running }) => running.rpcs.map(({ service }) => service));
  const names = [...mounted.map(({ definition }) => definition.name), ...served.map(({ typeName }) => typeName)];
  const builtin = [
    healthService(names, runtime.stopping, () => allReady(mounted)),
    monitorService(mounted, runtime.telemetry, runtime.redisHealth),
    signInService(mounted, runtime.users?.settings),
    auditService(mounted),
  ];
  const reflection = reflectionServices([...served, ...builtin.map(({ service }) => service)]);
  const server = {
    name: SERVER.name,
    urls: new PublicUrlResolver({ trustedProxies: runtime.settings.trustedProxies }),
  };
  return endpointsOf(
    server,
    [...builtin, ...reflection],
    [
      audit(runtime.auditTrails.open(SERVER.name), undefined),
      authenticate({ findOperator: operatorsOfAny(mounted) }, runtime.authFailures),
    ],
  );
}
