import { setMaxListeners } from "node:events";
import type { Logger } from "pino";
import { ApiListeners } from "./api-listeners.ts";
import type { RunningService, ServiceDefinition } from "./definition.ts";
import { createDispatcher, SERVER } from "./dispatcher.ts";
import { endpointsOf } from "./endpoint.ts";
import { servedElsewhere } from "./errors.ts";
import { healthService } from "./health.ts";
import { InFlight } from "./in-flight.ts";
import { listen, localUrl } from "./listen.ts";
import { type Host, type MountedService, prepareService } from "./mount-service.ts";
import { createOpsServer, type Phase } from "./ops.ts";
import { reflectionServices } from "./reflection.ts";
import { RestMount } from "./rest-mount.ts";
import { RpcRouter } from "./rpc-router.ts";
import { serverSettings } from "./server-settings.ts";
import { type Environment, readSettings } from "./settings.ts";
import { Telemetry } from "./telemetry.ts";
import { readIdentity, watchIdentity } from "./tls-identity.ts";

const DRAIN_LIMIT_MS = 10_000;

export interface ServerOptions {
  env: Environment;
  services: ServiceDefinition[];
  /** Services that exist but do not run here. Their paths get 501, where a 404 could be read as "not breached". */
  elsewhere?: ServiceDefinition[];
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
  /** Lets the requests in progress finish, then closes everything. */
  stop(): Promise<void>;
}

export async function startServer(options: ServerOptions): Promise<Server> {
  const { env } = options;
  const settings = readSettings(serverSettings, env);
  const { host: address, tlsCert, tlsKey } = settings;
  if ((tlsCert === undefined) !== (tlsKey === undefined)) throw new Error("set both HEXAD_TLS_CERT and HEXAD_TLS_KEY");

  let phase: Phase = "starting";
  let httpsPort: number | undefined;
  const telemetry = new Telemetry(settings.logLevel, options.logOutput);
  const draining = new AbortController();
  setMaxListeners(0, draining.signal);
  const stopSteps: (() => unknown)[] = [() => telemetry.flush()];
  const onStop = (step: () => unknown) => void stopSteps.unshift(step);
  const host: Host = { env, settings, telemetry, draining: draining.signal, httpsPort: () => httpsPort, onStop };

  async function stop(): Promise<void> {
    phase = "draining";
    draining.abort();
    for (const step of stopSteps.splice(0)) await step();
  }

  try {
    const starters = options.services.map((definition) => prepareService(definition, host));
    const ops = createOpsServer(() => phase, telemetry);
    const opsPort = await listen(ops, { host: address, port: settings.opsPort, setting: "HEXAD_OPS_PORT" });
    onStop(() => ops.close().closeAllConnections());

    const mounted: MountedService[] = [];
    for (const start of starters) mounted.push(await start());

    const listeners = await createListeners(mounted, options.elsewhere ?? [], host);
    const httpPort = await listeners.listenPlain({
      host: address,
      port: settings.httpPort,
      setting: "HEXAD_HTTP_PORT",
    });
    if (tlsCert !== undefined && tlsKey !== undefined) {
      const files = { cert: tlsCert, key: tlsKey };
      const identity = await readIdentity(files);
      httpsPort = await listeners.listenTls(
        { host: address, port: settings.httpsPort, setting: "HEXAD_HTTPS_PORT" },
        identity,
      );
      const watch = watchIdentity(files, identity, (latest) => listeners.replaceIdentity(latest), telemetry.log);
      onStop(() => clearInterval(watch));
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

async function createListeners(mounted: MountedService[], elsewhere: ServiceDefinition[], host: Host) {
  const { telemetry, settings } = host;
  const timeoutMs = settings.clientTimeoutSeconds * 1000;
  const inFlight = new InFlight(timeoutMs, (visit) => telemetry.record(visit));
  const rpcs = new RpcRouter([
    ...mounted.flatMap(({ endpoints }) => endpoints),
    ...(await standardEndpoints(mounted, host)),
  ]);
  const absent = elsewhere.map((definition) => {
    const dialect = { unmatched: () => servedElsewhere(definition.name) };
    return { definition, rest: new RestMount(SERVER, [], dialect, []) };
  });
  const owners = [...mounted, ...absent];

  const listeners = new ApiListeners(createDispatcher({ rpcs, owners, inFlight, log: telemetry.log }), timeoutMs);
  host.onStop(async () => {
    listeners.stopAccepting();
    await inFlight.drain(DRAIN_LIMIT_MS);
    listeners.closeConnections();
  });
  return listeners;
}

/** Health and reflection, which are public. */
function standardEndpoints(mounted: MountedService[], { draining }: Host) {
  const served = mounted.flatMap(({ running }) => running.rpcs.map(({ service }) => service));
  const names = [...mounted.map(({ definition }) => definition.name), ...served.map(({ typeName }) => typeName)];
  const health = healthService(names, draining);
  return endpointsOf(SERVER, [health, ...reflectionServices([...served, health.service])]);
}
