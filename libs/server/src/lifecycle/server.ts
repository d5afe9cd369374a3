import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { readOidcSettings, Users } from "@hexad/oidc";
import {
  type Environment,
  readSettings,
  type RunningService,
  secretFileEvents,
  type ServiceDefinition,
} from "@hexad/service";
import type { Logger } from "pino";
import { createOpsServer, type Phase } from "../builtin/ops.ts";
import { AuthFailures } from "../interceptors/auth-failures.ts";
import { LoadShedder } from "../interceptors/load-shedder.ts";
import { AuditTrails } from "../observability/audit-trails.ts";
import { availableMegabytes, MemoryMonitor } from "../observability/memory-monitor.ts";
import { RedisHealthMonitor } from "../observability/redis-health-monitor.ts";
import { Telemetry } from "../observability/telemetry.ts";
import { startTraces } from "../observability/traces.ts";
import { serverSettings } from "../settings.ts";
import { listen, localUrl } from "../transport/listen.ts";
import type { Pages } from "../transport/pages.ts";
import { createListeners, listenTls } from "./api-ports.ts";
import { allReady, type LoadedService, type MountedService, prepareService } from "./mount-service.ts";
import type { ServerRuntime } from "./runtime.ts";

export interface ServerOptions {
  env: Environment;
  services: LoadedService[];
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

  const users = usersOf(options);
  let phase: Phase = "starting";
  const mounted: MountedService[] = [];
  let httpsPort: number | undefined;
  const telemetry = new Telemetry(settings.logLevel, options.logOutput);
  const [stopping, draining] = [new AbortController(), new AbortController()];
  setMaxListeners(0, stopping.signal, draining.signal);
  const stopSteps: (() => unknown)[] = [() => telemetry.flush()];
  const onStop = (step: () => unknown) => void stopSteps.unshift(step);
  const memory = new MemoryMonitor(settings.memoryLimitMb ?? availableMegabytes(), telemetry.registry);
  onStop(() => memory.stop());
  onStop(logSecretFiles(telemetry.log));
  const runtime: ServerRuntime = {
    env,
    settings,
    telemetry,
    redisHealth: new RedisHealthMonitor(env, telemetry.registry, onStop),
    memory,
    loadShedder: new LoadShedder(settings.maxRequests, memory, telemetry.registry),
    authFailures: new AuthFailures(settings.authFailuresPerMinute, telemetry.registry, telemetry.log),
    auditTrails: new AuditTrails(env, telemetry, onStop),
    users,
    stopping: stopping.signal,
    draining: draining.signal,
    phase: () => (phase === "ready" && !allReady(mounted) ? "starting" : phase),
    httpsPort: () => httpsPort,
    onStop,
  };

  async function stop(): Promise<void> {
    const wasReady = phase === "ready";
    phase = "draining";
    stopping.abort();
    // Whatever sends requests here takes a while to learn that it should not.
    if (wasReady && settings.drainDelaySeconds > 0) await sleep(settings.drainDelaySeconds * 1000);
    draining.abort();
    for (const step of stopSteps.splice(0)) await step();
  }

  try {
    const starters = options.services.map((definition) => prepareService(definition, runtime));
    const ops = createOpsServer(runtime.phase, telemetry);
    const opsPort = await listen(ops, { host: address, port: settings.opsPort, setting: "HEXAD_OPS_PORT" });
    onStop(() => ops.close().closeAllConnections());

    if (settings.tracesEndpoint !== undefined) {
      const name = options.services.length === 1 ? `hexad-${options.services[0]?.name ?? ""}` : "hexad";
      telemetry.traces = await startTraces(settings.tracesEndpoint, settings.tracePercent, name);
      onStop(() => telemetry.traces?.stop());
    }

    for (const start of starters) mounted.push(await start());

    const listeners = await createListeners(mounted, options, runtime);
    const httpPort = await listeners.listenPlain({
      host: address,
      port: settings.httpPort,
      setting: "HEXAD_HTTP_PORT",
    });
    if (tlsCert !== undefined && tlsKey !== undefined) {
      httpsPort = await listenTls(listeners, { cert: tlsCert, key: tlsKey, ca: tlsClientCa }, runtime);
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

/** Returns what stops it. */
function logSecretFiles(log: Logger): () => void {
  const [info, warn] = [(message: string) => log.info(message), (message: string) => log.warn(message)];
  secretFileEvents.on("changed", info).on("problem", warn);
  return () => void secretFileEvents.off("changed", info).off("problem", warn);
}

function usersOf({ env, services, elsewhere = [] }: ServerOptions): Users | undefined {
  const oidc = readOidcSettings(env);
  const known = [...services, ...elsewhere].map(({ name }) => name);
  // The console runs no service, and knows none.
  const misspelt =
    known.length > 0 && oidc?.roles.find(({ service }) => service !== undefined && !known.includes(service));
  if (misspelt) throw new Error(`HEXAD_OIDC_ROLES names ${misspelt.service ?? ""}, which is not a service`);
  return oidc && new Users(oidc);
}
