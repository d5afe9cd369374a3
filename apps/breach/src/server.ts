import { keyAdminHandlers, KeyStore } from "@hexad/auth";
import { KeyService } from "@hexad/contracts/hexad/breach/v1/keys_pb";
import { egressPolicy } from "@hexad/egress";
import { messageOf } from "@hexad/errors";
import { Jobs } from "@hexad/jobs";
import { isOutage } from "@hexad/redis";
import { implement, type ServiceContext, type ServiceServer } from "@hexad/service";
import { Counter, Gauge } from "prom-client";
import { adminRpcs } from "./api/admin-rpc.ts";
import { alertRpcs } from "./api/alert-rpc.ts";
import { breachAuthenticator } from "./api/authenticator.ts";
import { openApi } from "./api/openapi.ts";
import { breachDialect } from "./api/rest.ts";
import { breachRpcs } from "./api/rpc.ts";
import { Alerts } from "./domain/alerts/alerts.ts";
import { Dispatcher, type OnAttempt } from "./domain/alerts/dispatcher.ts";
import { Feed } from "./domain/alerts/feed.ts";
import type { AlertStore, Senders } from "./domain/alerts/stores.ts";
import { Eraser } from "./domain/erasure/eraser.ts";
import { Importer } from "./domain/import/importer.ts";
import { Search } from "./domain/search.ts";
import { StealerLogs } from "./domain/stealer-logs.ts";
import { type Grants, Subscriptions } from "./domain/subscriptions.ts";
import { MailSender } from "./drivers/mail-sender.ts";
import { WebhookSender } from "./drivers/webhook-sender.ts";
import { settings } from "./settings.ts";
import { RedisAccountStore } from "./store/redis-account-store.ts";
import { RedisAlertStore } from "./store/redis-alert-store.ts";
import { RedisCatalogStore } from "./store/redis-catalog-store.ts";
import { RedisImportStore } from "./store/redis-import-store.ts";
import { RedisLoginStore } from "./store/redis-login-store.ts";
import { RedisSearchCountStore } from "./store/redis-search-count-store.ts";
import { Sweeper } from "./store/sweeper.ts";

const SEND_PAUSE_MS = 1000;
const EXPIRY_PAUSE_MS = 60_000;

export const server: ServiceServer<typeof settings> = {
  settings,

  async start(context) {
    const { testAccounts, testDomain, acceptableUseUrl } = context.settings;
    const redis = await context.redis();
    const catalogs = new RedisCatalogStore(redis);
    await catalogs.current().catch((error: unknown) => {
      // An outage passes, and the service starts without Redis. Data from a later release does not.
      if (!isOutage(error)) throw error;
    });

    const sweeper = new Sweeper(redis, catalogs, (error) =>
      context.log.warn(`the clean-up stopped: ${messageOf(error)}`),
    );
    const alerts = new RedisAlertStore(redis);
    const imports = new RedisImportStore(redis, catalogs, alerts, sweeper);
    const keys = new KeyStore<Grants>(redis);
    const search = new Search(new RedisAccountStore(redis, catalogs), testAccounts ? testDomain : undefined);
    const searchCounts = new RedisSearchCountStore(redis);
    const subscriptions = new Subscriptions(keys, searchCounts, catalogs, search, imports, context.settings);
    const logs = new StealerLogs(new RedisLoginStore(redis, catalogs), subscriptions);

    const feed = new Feed(alerts, catalogs);
    const senders = await sendersOf(context);
    const dispatcher = new Dispatcher(alerts, feed, senders, watchDeliveries(context, alerts));
    const jobs = new Jobs({ warn: (message) => context.log.warn(message), isOutage });
    jobs.repeat("sending notices", SEND_PAUSE_MS, (stopped) => dispatcher.sendDue(stopped));
    jobs.repeat("deleting old notices", EXPIRY_PAUSE_MS, () => feed.expire());

    const { digestKey } = context;
    return {
      rpcs: [
        breachRpcs(catalogs, search, subscriptions, logs),
        adminRpcs(catalogs, new Importer(imports, alerts, digestKey), new Eraser(imports, digestKey), search),
        alertRpcs(new Alerts(alerts, senders), feed),
        implement(KeyService, keyAdminHandlers(keys, subscriptions)),
      ],
      dialect: breachDialect(acceptableUseUrl),
      requireUserAgent: true,
      openApi,
      authenticator: breachAuthenticator(subscriptions),
      keys,
      async stop() {
        await Promise.all([jobs.stop(), sweeper.stop()]);
      },
    };
  },
};

async function sendersOf(context: ServiceContext<typeof settings>): Promise<Senders> {
  const policy = await egressPolicy({
    allow: context.settings.webhookAllow,
    allowSetting: settings.webhookAllow.name,
    redisUrl: undefined,
  });
  return { webhook: new WebhookSender(policy), email: new MailSender(context.settings) };
}

function watchDeliveries({ metrics, log }: ServiceContext<typeof settings>, store: AlertStore): OnAttempt {
  const attempts = new Counter({
    name: "hexad_breach_notice_attempts_total",
    help: "Attempts to send a notice, by whether it was delivered, will be retried, or has failed for good.",
    labelNames: ["channel", "outcome"],
    registers: [metrics],
  });
  const pending: Gauge = new Gauge({
    name: "hexad_breach_notices_pending",
    help: "Notices that wait to be sent, or sent again. Every replica reports the same number.",
    registers: [metrics],
    async collect() {
      // While Redis is away, the last number stands.
      const counts = await store.countNotices().catch(() => undefined);
      if (counts) pending.set(counts.pending);
    },
  });
  // An alert can see a counter rise only if it was there before.
  for (const channel of ["webhook", "email"]) attempts.inc({ channel, outcome: "failed" }, 0);
  return (channel, outcome, { sequence, alertId, delivery }) => {
    attempts.inc({ channel, outcome });
    if (outcome === "failed" || (outcome === "retrying" && delivery?.attempts === 1))
      log.warn({ alert: alertId, sequence, outcome }, `a notice was not delivered: ${delivery?.problem ?? ""}`);
  };
}
