import { AgentService } from "@hexad/contracts/hexad/kv/v1/agent_pb";
import { ClusterService } from "@hexad/contracts/hexad/kv/v1/cluster_pb";
import { KvService } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { SessionService } from "@hexad/contracts/hexad/kv/v1/sessions_pb";
import { egressPolicy } from "@hexad/egress";
import type { ServiceContext, ServiceServer } from "@hexad/service";
import type { Registry } from "prom-client";
import { kvAuthenticator } from "./api/authenticator.ts";
import { catalogRpcs } from "./api/catalog-rpc.ts";
import { loginRpcs } from "./api/login-rpc.ts";
import { openApi } from "./api/openapi.ts";
import { kvDialect } from "./api/rest/dialect.ts";
import { kvRpcs } from "./api/rpc.ts";
import { authorizer } from "./domain/acl/access.ts";
import { Identities } from "./domain/acl/identities.ts";
import { Policies } from "./domain/acl/policies.ts";
import { Roles } from "./domain/acl/roles.ts";
import { Scopes } from "./domain/acl/scopes.ts";
import { Sealer } from "./domain/acl/sealer.ts";
import { Tokens } from "./domain/acl/tokens.ts";
import { startBackgroundJobs } from "./domain/background-jobs.ts";
import { BlockingQueries } from "./domain/blocking-queries.ts";
import { Agent } from "./domain/catalog/agent.ts";
import { Discovery } from "./domain/catalog/discovery.ts";
import { Datacenters } from "./domain/datacenters.ts";
import { Reads } from "./domain/keys/reads.ts";
import { Watches } from "./domain/keys/watches.ts";
import { Writes } from "./domain/keys/writes.ts";
import type { KvStore } from "./domain/kv-store.ts";
import { Leader } from "./domain/leader.ts";
import { AuthMethods } from "./domain/login/auth-methods.ts";
import { BindingRules } from "./domain/login/binding-rules.ts";
import { Logins } from "./domain/login/logins.ts";
import { Sessions } from "./domain/sessions/sessions.ts";
import { Snapshots } from "./domain/snapshots/snapshots.ts";
import { jwtMethod } from "./drivers/jwt-method.ts";
import { kubernetesMethod } from "./drivers/kubernetes-method.ts";
import { prober } from "./drivers/probes.ts";
import { kvMetrics } from "./metrics.ts";
import { settings as schema, type Settings } from "./settings.ts";
import { RedisKvStore } from "./store/redis/redis-kv-store.ts";

export const server: ServiceServer<typeof schema> = {
  settings: schema,

  async start({ settings, isAdminToken, log, metrics, draining, ...context }) {
    const [checkPolicy, loginPolicy] = [await policyOf(settings, "checkAllow"), await policyOf(settings, "loginAllow")];
    const store: KvStore =
      (await openEtcd(settings, log, metrics)) ?? new RedisKvStore(await context.redis(), settings);
    const { acls } = store;
    const datacenters = new Datacenters(store, settings.datacenters);
    await store.check().catch((error: unknown) => {
      // An outage passes, and the service starts without its store. Data from a later release does not.
      if (store.isOutage(error)) return;
      store.close?.();
      throw error;
    });

    const identities = new Identities(acls, settings);
    const authorize = authorizer(datacenters, identities);
    const queries = new BlockingQueries(datacenters, settings.maxWaiting, draining);
    const policies = new Policies(acls);
    const roles = new Roles(acls, policies);
    const sealer = new Sealer(() => settings.encryptionKeys);
    const tokens = new Tokens(acls, policies, roles, sealer, isAdminToken);
    const scopes = new Scopes(acls, datacenters);
    const { maxCatalogBytes } = settings;
    const measures = kvMetrics(metrics, { datacenters, queries, scopes, maxCatalogBytes });

    const methodTypes = new Map([
      ["jwt", jwtMethod(loginPolicy)],
      ["kubernetes", kubernetesMethod(loginPolicy)],
    ]);
    const methods = new AuthMethods(acls, methodTypes, sealer);
    const onLogin = (type: string, outcome: string) => measures.logins.inc({ type, outcome });
    const logins = new Logins({ store: acls, methods, tokens, roles, policies, onLogin });

    const runProbe = prober(checkPolicy);
    const stop = startBackgroundJobs({
      store,
      datacenters,
      scopes,
      tokens,
      sealer,
      acls,
      maxCatalogBytes,
      async runProbe(probe, ...rest) {
        const result = await runProbe(probe, ...rest);
        measures.checkRuns.inc({ type: probe.type, status: result.status });
        return result;
      },
      onDeregistered: (count) => measures.deregistered.inc(count),
      measureQuotas: measures.measureQuotas,
      historyMs: settings.historySeconds * 1000,
      warn: (message) => log.warn(message),
    });
    const authority = { authorize, aclEpoch: () => acls.epoch() };
    return {
      rpcs: [
        ...kvRpcs({
          ...authority,
          settings,
          identities,
          reads: new Reads(datacenters, identities, queries),
          writes: new Writes(datacenters, identities),
          watches: new Watches(datacenters, identities, queries),
          sessions: new Sessions(authorize, queries, settings.nodeName),
          policies,
          roles,
          tokens,
          scopes,
          leader: new Leader(store, settings.nodeName),
          snapshots: new Snapshots(store, datacenters),
        }),
        ...catalogRpcs(
          new Agent(datacenters, identities, acls, maxCatalogBytes),
          new Discovery(datacenters, identities, queries),
        ),
        loginRpcs({ ...authority, logins, methods, bindingRules: new BindingRules(acls, methods) }),
      ],
      essential: [
        KvService.method.release,
        SessionService.method.renewSession,
        SessionService.method.destroySession,
        AgentService.method.updateCheck,
      ],
      isEssential: (method, parameters) =>
        method === KvService.method.put && parameters.some(([name]) => name === "release"),
      onArrival({ method, path }) {
        if (method === "GET" && path.startsWith("/v1/kv/")) datacenters.of(undefined).store.expectGet?.();
      },
      storeless: [ClusterService.method.getLeader],
      dialect: kvDialect,
      openApi,
      authenticator: kvAuthenticator(identities, authorize),
      stop,
    };
  },
};

function policyOf(settings: Settings, list: "checkAllow" | "loginAllow") {
  const { redisUrl, etcdUrls: storeUrls } = settings;
  return egressPolicy({ allow: settings[list], allowSetting: schema[list].name, redisUrl, storeUrls });
}

/** Undefined unless the settings choose etcd. Its code is loaded only then. */
async function openEtcd(settings: Settings, log: ServiceContext["log"], metrics: Registry) {
  if (settings.etcdUrls === undefined) return undefined;
  const { openEtcdStore } = await import("./store/etcd/open.ts");
  return openEtcdStore(settings, metrics, (message) => log.warn(message));
}
