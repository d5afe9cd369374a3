import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { Gauge } from "prom-client";
import { ApiListeners } from "./api-listeners.ts";
import { AuthFailures } from "./auth-failures.ts";
import { Connections } from "./connection-limits.ts";
import type { RunningService, ServiceDefinition } from "./definition.ts";
import { Dispatcher, SERVER } from "./dispatcher.ts";
import { endpointsOf } from "./endpoint.ts";
import { servedElsewhere } from "./errors.ts";
import { healthService } from "./health.ts";
import { InFlight } from "./in-flight.ts";
import { listen, localUrl } from "./listen.ts";
import { availableMegabytes, MemoryWatch } from "./memory-watch.ts";
import { monitorService } from "./monitor.ts";
import { type Host, type MountedService, prepareService } from "./mount-service.ts";
import { openApiReplier } from "./openapi.ts";
import { createOpsServer, type Phase } from "./ops.ts";
import { Origin } from "./origin.ts";
import { Overload } from "./overload.ts";
import { mountPages, type Pages } from "./pages.ts";
import { RedisWatch } from "./redis-watch.ts";
import { reflectionServices } from "./reflection.ts";
import { RestMount } from "./rest-mount.ts";
import { RpcRouter } from "./rpc-router.ts";
import { serverSettings } from "./server-settings.ts";
import { type Environment, readSettings } from "./settings.ts";
import { Telemetry } from "./telemetry.ts";
import { expiryOf, type IdentityFiles, readIdentity, watchIdentity } from "./tls-identity.ts";
import { startTraces } from "./traces.ts";

const CONNECTIONS_PER_MEGABYTE = 16;

export interface ServerOptions {
  env: Environment;
  services: ServiceDefinition[];
  /** Services that exist but do not run here. Their paths get 501, where a 404 could be read as "not breached". */
  elsewhere?: ServiceDefinition[];
  pages?: Pages;
  /** Runs once the ports are open and before `/readyz` says so. */
  beforeReady?: (server: Server) => Promise<void>;
  /** In place of standard output. */
  logOutput?: { write(text: string): unknown };
}

export interface Server {
  httpUrl: string;
  /** Absent without a certificate. */
  httpsUrl?: string;
  opsUrl: string;
  log: Logger;
  services: Map<string, RunningService>;
  /** Fails `/readyz`, serves on for the drain delay, lets the requests in progress finish, then closes everything. */
  stop(): Promise<void>;
}

export async function startServer(options: ServerOptions): Promise<Server> {
  const { env } = options;
  const settings = readSettings(serverSettings, env);
  const { host: address, tlsCert, tlsKey, tlsClientCa } = settings;
  if ((tlsCert === undefined) !== (tlsKey === undefined)) throw new Error("set both HEXAD_TLS_CERT and HEXAD_TLS_KEY");
  if (tlsClientCa !== undefined && tlsCert === undefined)
    throw new Error("HEXAD_TLS_CLIENT_CA needs a TLS port: set HEXAD_TLS_CERT and HEXAD_TLS_KEY");

  let phase: Phase = "starting";
  let httpsPort: number | undefined;
  const telemetry = new Telemetry(settings.logLevel, options.logOutput);
  const [leaving, draining] = [new AbortController(), new AbortController()];
  setMaxListeners(0, leaving.signal, draining.signal);
  const stopSteps: (() => unknown)[] = [() => telemetry.flush()];
  const onStop = (step: () => unknown) => void stopSteps.unshift(step);
  const memory = new MemoryWatch(settings.memoryLimitMb ?? availableMegabytes(), telemetry.registry);
  onStop(() => memory.stop());
  const host: Host = {
    env,
    settings,
    telemetry,
    redisWatch: new RedisWatch(env, telemetry.registry, onStop),
    memory,
    overload: new Overload(settings.maxRequests, memory, telemetry.registry),
    authFailures: new AuthFailures(settings.authFailuresPerMinute, telemetry.registry, telemetry.log),
    leaving: leaving.signal,
    draining: draining.signal,
    httpsPort: () => httpsPort,
    onStop,
  };

  async function stop(): Promise<void> {
    const wasReady = phase === "ready";
    phase = "draining";
    leaving.abort();
    // Whatever sends requests here takes a while to learn that it should not.
    if (wasReady && settings.drainDelaySeconds > 0) await sleep(settings.drainDelaySeconds * 1000);
    draining.abort();
    for (const step of stopSteps.splice(0)) await step();
  }

  try {
    const starters = options.services.map((definition) => prepareService(definition, host));
    const ops = createOpsServer(() => phase, telemetry);
    const opsPort = await listen(ops, { host: address, port: settings.opsPort, setting: "HEXAD_OPS_PORT" });
    onStop(() => ops.close().closeAllConnections());

    if (settings.tracesEndpoint !== undefined) {
      const name = options.services.length === 1 ? `hexad-${options.services[0]?.name ?? ""}` : "hexad";
      telemetry.traces = await startTraces(settings.tracesEndpoint, settings.tracePercent, name);
      onStop(() => telemetry.traces?.stop());
    }

    const mounted: MountedService[] = [];
    for (const start of starters) mounted.push(await start());

    const listeners = await createListeners(mounted, options, host);
    const httpPort = await listeners.listenPlain({
      host: address,
      port: settings.httpPort,
      setting: "HEXAD_HTTP_PORT",
    });
    if (tlsCert !== undefined && tlsKey !== undefined) {
      httpsPort = await listenTls(listeners, { cert: tlsCert, key: tlsKey, ca: tlsClientCa }, host);
    }

    const server: Server = {
      httpUrl: localUrl("http", address, httpPort),
      httpsUrl: httpsPort === undefined ? undefined : localUrl("https", address, httpsPort),
      opsUrl: localUrl("http", address, opsPort),
      log: telemetry.log,
      services: new Map(mounted.map(({ definition, running }) => [definition.name, running])),
      stop,
    };
    await options.beforeReady?.(server);
    phase = "ready";
    return server;
  } catch (error) {
    await stop();
    throw error;
  }
}

async function createListeners(mounted: MountedService[], { elsewhere = [], pages }: ServerOptions, host: Host) {
  const { telemetry, settings } = host;
  const timeoutMs = settings.clientTimeoutSeconds * 1000;
  const inFlight = new InFlight(timeoutMs, host.memory, (visit) => telemetry.record(visit));
  const rpcs = new RpcRouter([
    ...mounted.flatMap(({ endpoints }) => endpoints),
    ...(await standardEndpoints(mounted, host)),
  ]);
  const absent = elsewhere.map((definition) => {
    const dialect = { unmatched: () => servedElsewhere(definition.name) };
    return { definition, rest: new RestMount(SERVER, [], dialect, []) };
  });
  const owners = [...mounted, ...absent];

  const { trustedProxies, maxConnections, memoryLimitMb, maxConnectionAgeSeconds } = settings;
  const proxies = new Origin({ trustedProxies });
  const limits = {
    total: maxConnections ?? CONNECTIONS_PER_MEGABYTE * (memoryLimitMb ?? availableMegabytes()),
    perClient: settings.maxConnectionsPerClient,
    isProxy: (address: string) => proxies.isProxy(address),
  };
  const listeners = new ApiListeners(
    new Dispatcher({
      rpcs,
      owners,
      pages: pages && mountPages(pages, host),
      openApiReply: openApiReplier(mounted),
      inFlight,
      log: telemetry.log,
    }),
    new Connections(limits, telemetry.registry),
    timeoutMs,
    maxConnectionAgeSeconds && maxConnectionAgeSeconds * 1000,
  );
  host.leaving.addEventListener("abort", () => inFlight.stopKeepingAlive());
  host.onStop(async () => {
    listeners.stopAccepting();
    await inFlight.drain(settings.drainTimeoutSeconds * 1000);
    listeners.closeConnections();
  });
  return listeners;
}

async function listenTls(listeners: ApiListeners, files: IdentityFiles, { settings, telemetry, onStop }: Host) {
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

/** Health and reflection, which are public, and the monitor, which takes the admin token of any service here. */
function standardEndpoints(mounted: MountedService[], host: Host) {
  const served = mounted.flatMap(({ running }) => running.rpcs.map(({ service }) => service));
  const names = [...mounted.map(({ definition }) => definition.name), ...served.map(({ typeName }) => typeName)];
  const health = healthService(names, host.leaving);
  const monitor = monitorService(mounted, host);
  return endpointsOf(SERVER, [health, monitor, ...reflectionServices([...served, health.service, monitor.service])], {
    isAdminToken: (token) => mounted.some(({ isAdminToken }) => isAdminToken(token)),
    authFailures: host.authFailures,
  });
}
