import { join } from "node:path";
import { keyAdminHandlers, KeyStore } from "@hexad/auth";
import { KeyService } from "@hexad/contracts/hexad/tpu/v1/keys_pb";
import { Jobs } from "@hexad/jobs";
import { isOutage, type Redis } from "@hexad/redis";
import { implement, type ServiceContext, type ServiceServer } from "@hexad/service";
import { bearerAuthenticator } from "./api/authenticator.ts";
import { openApi } from "./api/openapi.ts";
import { tpuDialect } from "./api/rest.ts";
import { adminRpcs } from "./api/rpc/admin.ts";
import { jobRpcs } from "./api/rpc/jobs.ts";
import { operationRpcs } from "./api/rpc/operations.ts";
import { tpuRpcs } from "./api/rpc/tpu.ts";
import { workerRpcs } from "./api/rpc/workers.ts";
import type { Driver } from "./domain/driver.ts";
import { ProjectKeys } from "./domain/keys/project-keys.ts";
import { reconcile } from "./domain/reconciler/reconciler.ts";
import { kubernetesDriver } from "./drivers/kubernetes/driver.ts";
import { processDriver } from "./drivers/process/driver.ts";
import { addMetrics } from "./metrics.ts";
import { settings as schema } from "./settings.ts";
import { loadCatalog } from "./store/catalog-file.ts";
import { RedisLogArchive } from "./store/redis-log-archive.ts";
import { RedisTpuStore } from "./store/redis-tpu-store.ts";

const MIB = 2 ** 20;

type Context = ServiceContext<typeof schema>;

export const server: ServiceServer<typeof schema> = {
  settings: schema,

  async start(context) {
    const { settings, draining } = context;
    const catalog = await loadCatalog(settings.catalog, settings.driver);
    const redis = await context.redis();
    const driver = await driverFor(context, redis);
    const policy = { catalog, runsScripts: driver.runsScripts };
    const store = new RedisTpuStore(redis);
    const projectKeys = new ProjectKeys(new KeyStore(redis), settings.rpm);
    addMetrics(context.metrics, store, catalog);

    const timeouts = { scheduleMs: settings.scheduleSeconds * 1000, startMs: settings.startSeconds * 1000 };
    const logRetentionMs = settings.logSeconds * 1000;
    const background = new Jobs({ warn: (message) => context.log.warn(message), isOutage });
    const onWorkerLost = (name: string, problem: string) => context.log.warn({ name }, `a worker was lost: ${problem}`);
    background.start("tpu's reconciler", (stopped, onFailure) =>
      reconcile(
        { store, catalog, driver, timeouts, logRetentionMs, onFailure, onWorkerLost },
        settings.leaseMs,
        stopped,
      ),
    );
    return {
      rpcs: [
        ...tpuRpcs({ store, policy }),
        ...operationRpcs(store, catalog),
        jobRpcs(store, policy),
        workerRpcs({ store, policy, driver, draining }),
        adminRpcs(store, catalog, driver.name, projectKeys),
        implement(KeyService, keyAdminHandlers(projectKeys.keys, projectKeys)),
      ],
      dialect: tpuDialect,
      openApi,
      authenticator: bearerAuthenticator(projectKeys),
      keys: projectKeys.keys,
      stop: background.stop,
    };
  },
};

function driverFor({ settings, dataDir }: Context, redis: Redis): Driver | Promise<Driver> {
  const logBytes = settings.logMb * MIB;
  if (settings.driver === "kubernetes") {
    return kubernetesDriver(settings, new RedisLogArchive(redis, { logBytes, totalBytes: settings.podLogsMb * MIB }));
  }
  return processDriver({
    ...settings,
    directory: join(dataDir, "tpu"),
    runsScripts: settings.processScripts,
    logBytes,
  });
}
