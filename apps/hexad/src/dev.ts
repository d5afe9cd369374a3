import { mkdir, readFile, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { randomHex } from "@hexad/auth";
import { CommandContext, devFile, type DevInfo, notify, runningDev, writePrivateFile } from "@hexad/cli";
import { consolePages, type Upstream, upstreamsOf } from "@hexad/console";
import { orIfMissing } from "@hexad/errors";
import { runManagedRedis } from "@hexad/redis";
import { type Server, serverSettings, startServer } from "@hexad/server";
import { commonSettings, type Environment, keepsDataInRedis, readSettings } from "@hexad/service";
import { banner, NO_KEY } from "./banner.ts";
import { workingKey } from "./dev-key.ts";
import { issueLocalIdentity } from "./local-ca.ts";
import { type CliService, services as installed, toServe } from "./services.ts";
import { stopRequested } from "./stop-signal.ts";

/** What stays the same across restarts. */
type Kept = Pick<DevInfo, "adminToken" | "keys"> & {
  demosLoaded: string[];
  digestKey?: string;
  encryptionKey?: string;
};

/** Runs every service with all that it needs made on the spot, until it is told to stop. */
export async function dev(given: Environment, { demo, store }: { demo: boolean; store: string }): Promise<void> {
  const common = readSettings(commonSettings, given);
  const { host, tlsCert, tlsKey } = readSettings(serverSettings, given);
  const dataDir = resolve(common.dataDir);
  const other = await runningDev(dataDir);
  if (other)
    throw new Error(`\`hexad dev\` already runs in ${dataDir} as process ${other.pid}; stop it, or set HEXAD_DATA_DIR`);

  const stopping = stopRequested();
  const services = await Promise.all(installed.map((service) => service.loadCli()));
  await mkdir(dataDir, { recursive: true });
  await rm(devFile(dataDir), { force: true });
  const secretsFile = join(dataDir, "secrets.json");
  const stored = await orIfMissing(readFile(secretsFile, "utf8"), undefined);
  const secrets: Kept =
    stored === undefined ? { adminToken: randomHex(48), keys: {}, demosLoaded: [] } : (JSON.parse(stored) as Kept);
  secrets.digestKey ??= randomHex(64);
  secrets.encryptionKey ??= randomHex(64);
  const identity = await issueLocalIdentity(join(dataDir, "tls"), host);
  const ownCertificate = tlsCert === undefined && tlsKey === undefined;

  const demoServers = await Promise.all(services.flatMap(({ dev }) => (demo && dev.serveDemo?.(given)) || []));
  const managed = common.redisUrl ? undefined : await runManagedRedis(join(dataDir, "redis"), notify);
  const ownStores = new Map<string, { settings: Environment; stop(): Promise<void> }>();
  try {
    const redisUrl = common.redisUrl ?? managed?.url ?? "";
    for (const service of services) {
      const run = keepsDataInRedis(service, given) ? service.dev.stores?.[store] : undefined;
      if (run) ownStores.set(service.name, await run(dataDir));
    }
    const storeSettings = layered([...ownStores.values()].map(({ settings }) => settings));
    const env = layered([
      { HEXAD_REDIS_URL: redisUrl, HEXAD_ADMIN_TOKEN: secrets.adminToken, HEXAD_LOG_LEVEL: "warn" },
      { HEXAD_ENCRYPTION_KEY: secrets.encryptionKey },
      // Audit events would bury the banner, unless the log was asked for.
      { HEXAD_DIGEST_KEY: secrets.digestKey, HEXAD_AUDIT_LOG: given.HEXAD_LOG_LEVEL ? "true" : "false" },
      ownCertificate ? { HEXAD_TLS_CERT: identity.certFile, HEXAD_TLS_KEY: identity.keyFile } : {},
      ...services.map((service) => service.dev.settings ?? {}),
      ...services.map((service) => (demo ? (service.dev.demoSettings ?? {}) : {})),
      given,
      storeSettings,
      ...demoServers.map(({ settings }) => settings),
    ]);
    const aimedAt = (name: string, { httpUrl }: Server) => ({ ...env, [`HEXAD_${name.toUpperCase()}_URL`]: httpUrl });
    const contextOf = ({ name }: CliService, server: Server) => new CommandContext(name, aimedAt(name, server));
    let upstreams: Upstream[] = [];

    const server = await startServer({
      env,
      ...(await toServe(installed)),
      pages: consolePages(env, () => upstreams, {
        sharesPorts: true,
        caFile: ownCertificate ? identity.caFile : undefined,
      }),
      async beforeReady(starting) {
        upstreams = services.flatMap(({ name, httpsOnly }) => {
          const publicUrl = { HEXAD_PUBLIC_URL: httpsOnly ? starting.httpsUrl : undefined };
          return upstreamsOf([name], layered([publicUrl, aimedAt(name, starting)]));
        });
        for (const service of services) {
          const context = contextOf(service, starting);
          const key = await workingKey(service, context, starting, secrets.keys[service.name]);
          secrets.keys[service.name] = key;
          const where = ownStores.has(service.name) ? `${service.name} on ${store}` : service.name;
          if (demo && !secrets.demosLoaded.includes(where)) {
            await service.dev.loadDemo?.(context, key ?? NO_KEY);
            secrets.demosLoaded.push(where);
          } else if (!demo && secrets.demosLoaded.includes(where) && service.dev.unloadDemo) {
            await service.dev.unloadDemo(context);
            secrets.demosLoaded = secrets.demosLoaded.filter((name) => name !== where);
          }
          await writePrivateFile(secretsFile, JSON.stringify(secrets));
        }
      },
    });
    try {
      const { httpUrl, httpsUrl = "", opsUrl } = server;
      const adminToken = common.adminTokens?.[0] ?? secrets.adminToken;
      const { caFile } = identity;
      const info: DevInfo = {
        pid: process.pid,
        httpUrl,
        httpsUrl,
        opsUrl,
        caFile,
        redisUrl,
        ...(ownStores.size > 0 && { store, storeSettings }),
        adminToken,
        keys: secrets.keys,
      };
      const text = await banner(info, {
        services,
        dataDir,
        ownCertificate,
        contextOf: (service) => contextOf(service, server),
      });
      await writePrivateFile(devFile(dataDir), `${JSON.stringify(info, null, 2)}\n`);
      process.stdout.write(text);
      await stopping;
    } finally {
      await server.stop();
    }
  } finally {
    for (const server of demoServers) server.stop();
    await Promise.all([managed, ...ownStores.values()].map(async (running) => running?.stop()));
  }
}

/** Later layers win, except with an empty value. So does a later layer's file for a secret. */
function layered(layers: Environment[]): Environment {
  const all = new Map<string, string>();
  for (const layer of layers) {
    const given = Object.entries(layer).flatMap(([name, value]) => (value?.trim() ? [{ name, value }] : []));
    for (const { name } of given) all.delete(name.replace(/_FILE$/, ""));
    for (const { name, value } of given) all.set(name, value);
  }
  return Object.fromEntries(all);
}
