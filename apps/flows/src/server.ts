import { keyAdminHandlers, KeyStore } from "@hexad/auth";
import { KeyService } from "@hexad/contracts/hexad/flows/v1/keys_pb";
import { egressPolicy } from "@hexad/egress";
import { Jobs } from "@hexad/jobs";
import { isOutage } from "@hexad/redis";
import { implement, type ServiceServer } from "@hexad/service";
import { accountAuthenticator } from "./api/authenticator.ts";
import { openApi } from "./api/openapi.ts";
import { flowsDialect } from "./api/rest/dialect.ts";
import { executionsRpcs } from "./api/rpc/executions.ts";
import { flowsRpcs } from "./api/rpc/flows.ts";
import { messagesRpcs } from "./api/rpc/messages.ts";
import { Accounts } from "./domain/accounts.ts";
import { Executions } from "./domain/executions/executions.ts";
import { Graphs } from "./domain/executions/graphs.ts";
import { Runner } from "./domain/executions/runner.ts";
import { runDueTimers } from "./domain/executions/timers.ts";
import { flowsMetrics } from "./metrics.ts";
import { settings as schema } from "./settings.ts";
import { guardedNetwork } from "./store/guarded-network.ts";
import { RedisExecutionStore } from "./store/redis-execution-store.ts";
import { RedisFlowStore } from "./store/redis-flow-store.ts";
import { RedisOutbox } from "./store/redis-outbox.ts";

const TIMERS_MS = 250;

export const server: ServiceServer<typeof schema> = {
  settings: schema,

  async start({ settings, log, metrics, ...context }) {
    const { allow, redisUrl } = settings;
    const retentionMs = settings.retentionSeconds * 1000;
    const policy = await egressPolicy({ allow, allowSetting: schema.allow.name, redisUrl });
    const redis = await context.redis();
    const accounts = new Accounts(new KeyStore(redis), settings.rpm);
    const flows = new RedisFlowStore(redis);
    const store = new RedisExecutionStore(redis, retentionMs);

    const jobs = new Jobs({ warn: (message) => log.warn(message), isOutage });
    const observers = { ...flowsMetrics(metrics), onFailure: jobs.reporter("running a flow") };
    const network = guardedNetwork(policy, settings);
    const runner = new Runner({ store, graphs: new Graphs(flows), network, retentionMs, ...observers });
    jobs.repeat("the timers of flows", TIMERS_MS, () => runDueTimers({ store, runner, ...observers }));
    return {
      rpcs: [
        flowsRpcs(flows),
        executionsRpcs(new Executions(store, runner), store),
        messagesRpcs(new RedisOutbox(redis)),
        implement(KeyService, keyAdminHandlers(accounts.keys, accounts)),
      ],
      dialect: flowsDialect,
      openApi,
      authenticator: accountAuthenticator(accounts),
      keys: accounts.keys,
      stop: () => jobs.stop().then(() => runner.stop()),
    };
  },
};
