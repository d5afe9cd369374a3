// Google's Tpu service, in each of its versions.
import { type DescMessage, type JsonObject, type Message, toJson } from "@bufbuild/protobuf";
import type { FieldMask } from "@bufbuild/protobuf/wkt";
import * as v1alpha1 from "@hexad/contracts/google/cloud/tpu/v1alpha1/tpu_pb";
import * as v2 from "@hexad/contracts/google/cloud/tpu/v2/tpu_pb";
import * as v2alpha1 from "@hexad/contracts/google/cloud/tpu/v2alpha1/tpu_pb";
import { invalidArgument, messageOf } from "@hexad/errors";
import type { Implementation } from "@hexad/service";
import type { NodeConfig, OperationRecord } from "../../domain/model.ts";
import { validateId, nameIn } from "../../domain/names.ts";
import type { PageRequest } from "../../domain/paging.ts";
import { validateConfig, patchConfig, type NodePolicy } from "../../domain/resources/node-config.ts";
import { createNode, deleteNode, startNode, stopNode, updateNode } from "../../domain/resources/nodes.ts";
import { idempotent } from "../../domain/resources/operations.ts";
import { validateQueuedRequest } from "../../domain/resources/queued-request.ts";
import { createQueued, deleteQueued, resetQueued } from "../../domain/resources/queued-resources.ts";
import type { TpuStore, Transact, Transaction } from "../../domain/tpu-store.ts";
import { implementWithKeyAccess, authorizeName, authorizeParent, type TpuContext } from "../access.ts";
import { listedPage } from "../listed-page.ts";
import { ResourceReader, requireLocation } from "../resource-reader.ts";
import { type Version, VERSIONS } from "../versions.ts";
import { asMessage, nodeJson, operationView, queuedJson } from "../views.ts";
import { catalogHandlers } from "./catalog.ts";

interface TpuRpcDeps {
  store: TpuStore;
  policy: NodePolicy;
}

type ListRequest = PageRequest & { parent: string };
type Named = { name: string; requestId?: string };

export function tpuRpcs(deps: TpuRpcDeps): Implementation[] {
  const offers = catalogHandlers(deps.policy.catalog);
  return [
    implementWithKeyAccess(v2.Tpu, {
      ...offers,
      ...nodeHandlers(deps, VERSIONS.v2, v2.NodeSchema),
      ...queuedHandlers(deps, VERSIONS.v2, v2.QueuedResourceSchema),
    }),
    implementWithKeyAccess(v2alpha1.Tpu, {
      ...offers,
      ...nodeHandlers(deps, VERSIONS.v2alpha1, v2alpha1.NodeSchema),
      ...queuedHandlers(deps, VERSIONS.v2alpha1, v2alpha1.QueuedResourceSchema),
    }),
    implementWithKeyAccess(v1alpha1.Tpu, { ...offers, ...nodeHandlers(deps, VERSIONS.v1alpha1, v1alpha1.NodeSchema) }),
  ];
}

function nodeHandlers<Schema extends DescMessage>({ store, policy }: TpuRpcDeps, version: Version, schema: Schema) {
  const reader = new ResourceReader(store, policy.catalog);
  const change = operationRunner(store.transact, version);
  const deletion = operationRunner(store.transactDeletion, version);
  return {
    getNode: async ({ name }: Named, context: TpuContext) =>
      asMessage(schema, nodeJson(await reader.get("nodes", name, context), version)),

    async listNodes(request: ListRequest, context: TpuContext) {
      const parent = authorizeParent("parent", request.parent, context, { allowAll: true });
      const page = await reader.list("nodes", parent, request, context);
      return listedPage(responseOf("ListNodes", version), "nodes", page, (node) =>
        asMessage(schema, nodeJson(node, version)),
      );
    },

    createNode(request: { parent: string; nodeId: string; node?: Message; requestId?: string }, context: TpuContext) {
      const { nodeId, requestId = "" } = request;
      const parent = authorizeParent("parent", request.parent, context);
      const given = version.nodeIn(jsonOf("node", schema, request.node));
      return change((tx) =>
        idempotent(tx, { ...parent, requestId, call: ["createNode", parent, nodeId, given] }, async () => {
          requireLocation(policy.catalog, parent);
          const id = validateId("node_id", nodeId || `node-${await tx.nextSequence()}`);
          const name = nameIn(parent, "nodes", id);
          context.noteForAudit({ parts: [{ target: name }] });
          const checked = validateConfig(given, parent.location, policy, {
            node: "node",
            runtime: version.runtimeField,
          });
          return createNode(tx, name, checked, version.name);
        }),
      );
    },

    deleteNode({ name, requestId = "" }: Named, context: TpuContext) {
      const { project } = authorizeName("name", name, "nodes", context);
      return deletion((tx) =>
        idempotent(tx, { project, requestId, call: ["deleteNode", name] }, () => deleteNode(tx, name, version.name)),
      );
    },

    stopNode({ name }: Named, context: TpuContext) {
      authorizeName("name", name, "nodes", context);
      return change((tx) => stopNode(tx, name, version.name));
    },

    startNode({ name }: Named, context: TpuContext) {
      authorizeName("name", name, "nodes", context);
      return change((tx) => startNode(tx, name, policy.catalog, version.name));
    },

    updateNode({ node, updateMask }: { node?: Message & Named; updateMask?: FieldMask }, context: TpuContext) {
      const name = node?.name ?? "";
      authorizeName("node.name", name, "nodes", context);
      const given = jsonOf("node", schema, node);
      // A mask that is taken from a REST body names the node too.
      const paths = (updateMask?.paths ?? []).filter((path) => path !== "name");
      const patch = (before: NodeConfig) => patchConfig(before, given, paths, policy);
      return change((tx) => updateNode(tx, name, patch, version.name));
    },
  };
}

function queuedHandlers<Schema extends DescMessage>({ store, policy }: TpuRpcDeps, version: Version, schema: Schema) {
  const reader = new ResourceReader(store, policy.catalog);
  const change = operationRunner(store.transact, version);
  const deletion = operationRunner(store.transactDeletion, version);
  return {
    getQueuedResource: async ({ name }: Named, context: TpuContext) =>
      asMessage(schema, queuedJson(await reader.get("queuedResources", name, context), version)),

    async listQueuedResources(request: ListRequest, context: TpuContext) {
      const parent = authorizeParent("parent", request.parent, context, { allowAll: true });
      const page = await reader.list("queuedResources", parent, request, context);
      return listedPage(responseOf("ListQueuedResources", version), "queuedResources", page, (queued) =>
        asMessage(schema, queuedJson(queued, version)),
      );
    },

    createQueuedResource(
      request: { parent: string; queuedResourceId: string; queuedResource?: Message; requestId: string },
      context: TpuContext,
    ) {
      const { queuedResourceId, requestId } = request;
      const parent = authorizeParent("parent", request.parent, context);
      const json = jsonOf("queued_resource", schema, request.queuedResource);
      const { nodeSpec = [] } = (json.tpu ?? {}) as { nodeSpec?: JsonObject[] };
      const given = { ...json, tpu: { nodeSpec: nodeSpec.map(version.specIn) } };
      return change((tx) =>
        idempotent(tx, { ...parent, requestId, call: ["createQueued", parent, queuedResourceId, given] }, async () => {
          requireLocation(policy.catalog, parent);
          const id = validateId("queued_resource_id", queuedResourceId || `request-${await tx.nextSequence()}`);
          const name = nameIn(parent, "queuedResources", id);
          context.noteForAudit({ parts: [{ target: name }] });
          const checked = validateQueuedRequest(
            given,
            { ...parent, id },
            { policy, multiField: version.multiField, now: tx.now },
          );
          return createQueued(tx, name, checked, version.name);
        }),
      );
    },

    deleteQueuedResource({ name, requestId, force }: Required<Named> & { force: boolean }, context: TpuContext) {
      const { project } = authorizeName("name", name, "queuedResources", context);
      return deletion((tx) =>
        idempotent(tx, { project, requestId, call: ["deleteQueued", name, force] }, () =>
          deleteQueued(tx, name, force, version.name),
        ),
      );
    },

    resetQueuedResource({ name }: Named, context: TpuContext) {
      authorizeName("name", name, "queuedResources", context);
      return change((tx) => resetQueued(tx, name, version.name));
    },
  };
}

function responseOf(rpc: string, version: Version): string {
  return `google.cloud.tpu.${version.name}.${rpc}Response`;
}

function operationRunner(transact: Transact, version: Version) {
  return async (change: (tx: Transaction) => Promise<OperationRecord>) =>
    operationView((await transact(change)).result, version);
}

/** A binary message can hold times that JSON cannot. */
function jsonOf(field: string, schema: DescMessage, message: Message | undefined): JsonObject {
  try {
    return message ? (toJson(schema, message) as JsonObject) : {};
  } catch (error) {
    throw invalidArgument(field, `is not valid: ${messageOf(error)}`);
  }
}
