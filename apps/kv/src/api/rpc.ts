import { create } from "@bufbuild/protobuf";
import { AclService, PolicySchema, TokenSchema } from "@hexad/contracts/hexad/kv/v1/acl_pb";
import { ClusterService } from "@hexad/contracts/hexad/kv/v1/cluster_pb";
import { KvService } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { RoleSchema, RoleService } from "@hexad/contracts/hexad/kv/v1/roles_pb";
import { DivisionSchema, ScopeService } from "@hexad/contracts/hexad/kv/v1/scopes_pb";
import { SessionService } from "@hexad/contracts/hexad/kv/v1/sessions_pb";
import { SnapshotService } from "@hexad/contracts/hexad/kv/v1/snapshots_pb";
import { implement, type Implementation } from "@hexad/service";
import { hasExpired, type Identities, type Identity } from "../domain/acl/identities.ts";
import type { Policies } from "../domain/acl/policies.ts";
import type { Roles } from "../domain/acl/roles.ts";
import type { Scopes } from "../domain/acl/scopes.ts";
import type { Tokens } from "../domain/acl/tokens.ts";
import { AnswerMemory } from "../domain/answer-memory.ts";
import { alreadyBootstrapped, tokenNotFound } from "../domain/errors.ts";
import type { Reads } from "../domain/keys/reads.ts";
import { transact } from "../domain/keys/transactions.ts";
import type { Watches } from "../domain/keys/watches.ts";
import type { Writes } from "../domain/keys/writes.ts";
import type { Leader } from "../domain/leader.ts";
import type { Sessions } from "../domain/sessions/sessions.ts";
import type { Snapshots } from "../domain/snapshots/snapshots.ts";
import type { Settings } from "../settings.ts";
import { secretOf } from "./authenticator.ts";
import { type Authority, callerOf, handlerMakers, nothing } from "./handlers.ts";
import { noteTransaction, noteWrite, requireReadLevel, requireTransactionLevel } from "./levels.ts";

export interface Domain extends Authority {
  settings: Settings;
  identities: Identities;
  reads: Reads;
  writes: Writes;
  watches: Watches;
  sessions: Sessions;
  policies: Policies;
  roles: Roles;
  tokens: Tokens;
  scopes: Scopes;
  leader: Leader;
  snapshots: Snapshots;
}

export function kvRpcs(domain: Domain): Implementation[] {
  const { settings, identities, reads, writes, watches, sessions, policies, tokens, scopes, leader } = domain;
  const { roles, snapshots } = domain;
  const { authorized, indexed } = handlerMakers(domain);
  const noPolicy = create(PolicySchema);
  const noToken = create(TokenSchema);
  const noDivision = create(DivisionSchema);
  const noRole = create(RoleSchema);

  return [
    implement<typeof KvService, Identity>(KvService, {
      read(request, context) {
        requireReadLevel(request, context);
        return reads.read(request, context);
      },
      put: async (request, context) => noteWrite(await writes.put(request, context.principal), context),
      release: async (request, context) => noteWrite(await writes.release(request, context.principal), context),
      delete: async (request, context) => noteWrite(await writes.delete(request, context.principal), context),
      async transact(request, context) {
        const { scope, operations } = request;
        const access = await domain.authorize(scope, context.principal);
        // One that is too long is refused, and must not become an event for each of its keys.
        if (operations.length <= settings.maxOperations) requireTransactionLevel(request, context);
        const response = await transact(access, operations, settings.maxOperations, new AnswerMemory(context));
        noteTransaction(response.errors ?? [], context);
        return response;
      },
      watch: (request, context) => watches.watch(request, context),
    }),

    implement<typeof SessionService, Identity>(SessionService, {
      async createSession({ scope, session }, context) {
        const access = await domain.authorize(scope, context.principal);
        return { session: await sessions.create(access, callerOf(context), session) };
      },
      renewSession: authorized(async (access, { id }) => ({ session: await sessions.renew(access, id) })),
      destroySession: authorized((access, { id }) => sessions.destroy(access, id).then(nothing)),
      listSessions: (request, context) => sessions.list(request, context),
    }),

    implement<typeof AclService, Identity>(AclService, {
      bootstrap: () => Promise.reject(alreadyBootstrapped()),
      createPolicy: authorized(async (access, { policy = noPolicy }) => ({
        policy: await policies.create(access, policy),
      })),
      getPolicy: indexed(async (access, request) => ({ policy: await policies.get(access, request) })),
      updatePolicy: authorized(async (access, { policy = noPolicy }) => ({
        policy: await policies.update(access, policy),
      })),
      deletePolicy: authorized((access, { id }) => policies.delete(access, id).then(nothing)),
      listPolicies: indexed(async (access, _, memory) => ({ policies: await policies.list(access, memory) })),
      createToken: authorized(async (access, { token = noToken }) => ({ token: await tokens.create(access, token) })),
      cloneToken: authorized(async (access, request) => ({ token: await tokens.clone(access, request) })),
      getToken: indexed(async (access, { accessorId }) => ({ token: await tokens.get(access, accessorId) })),
      updateToken: authorized(async (access, { token = noToken }) => ({ token: await tokens.update(access, token) })),
      deleteToken: authorized((access, { accessorId }) => tokens.delete(access, accessorId).then(nothing)),
      listTokens: indexed(async (access, request, memory) => ({ tokens: await tokens.list(access, request, memory) })),
      async getOwnToken(_, { principal, headers }) {
        const epoch = await domain.aclEpoch();
        const { token } = await identities.at(epoch, principal);
        if (hasExpired(token)) throw tokenNotFound();
        // A user's credential may have come from a cookie that no script is to read.
        const secretId = principal.role === undefined ? secretOf(headers) : "";
        return { token: await tokens.describe(token, secretId), index: BigInt(epoch) };
      },
    }),

    implement<typeof RoleService, Identity>(RoleService, {
      createRole: authorized(async (access, { role = noRole }) => ({ role: await roles.create(access, role) })),
      getRole: indexed(async (access, request) => ({ role: await roles.get(access, request) })),
      updateRole: authorized(async (access, { role = noRole }) => ({ role: await roles.update(access, role) })),
      deleteRole: authorized((access, { id }) => roles.delete(access, id).then(nothing)),
      listRoles: indexed(async (access, { policyId }, memory) => ({
        roles: await roles.list(access, policyId, memory),
      })),
    }),

    implement<typeof SnapshotService, Identity>(SnapshotService, {
      saveSnapshot: async ({ scope }, context) =>
        snapshots.save(await domain.authorize(scope, context.principal), context),
      async restoreSnapshot({ scope, archive }, context) {
        await snapshots.restore(await domain.authorize(scope, context.principal), archive, context);
        return {};
      },
    }),

    implement<typeof ScopeService, Identity>(ScopeService, {
      createNamespace: authorized(async (access, { namespace = noDivision }) => ({
        namespace: await scopes.create("namespace", access, namespace),
      })),
      getNamespace: indexed(async (access, { name }) => ({ namespace: await scopes.get("namespace", access, name) })),
      updateNamespace: authorized(async (access, { namespace = noDivision }) => ({
        namespace: await scopes.update("namespace", access, namespace),
      })),
      deleteNamespace: authorized((access, { name }) => scopes.delete("namespace", access, name).then(nothing)),
      listNamespaces: indexed(async (access, _, memory) => ({
        namespaces: await scopes.list("namespace", access, memory),
      })),
      createPartition: authorized(async (access, { partition = noDivision }) => ({
        partition: await scopes.create("partition", access, partition),
      })),
      getPartition: indexed(async (access, { name }) => ({ partition: await scopes.get("partition", access, name) })),
      updatePartition: authorized(async (access, { partition = noDivision }) => ({
        partition: await scopes.update("partition", access, partition),
      })),
      deletePartition: authorized((access, { name }) => scopes.delete("partition", access, name).then(nothing)),
      listPartitions: indexed(async (access, _, memory) => ({
        partitions: await scopes.list("partition", access, memory),
      })),
    }),

    implement(ClusterService, {
      getAgent: () => ({ config: { datacenter: settings.datacenters[0], nodeName: settings.nodeName } }),
      getLeader: async () => ({ address: await leader.current() }),
      listPeers: () => ({ addresses: [leader.address] }),
      listDatacenters: () => ({ datacenters: [...new Set(settings.datacenters)] }),
    }),
  ];
}
