import type { DescMessage, DescMethod, Message } from "@bufbuild/protobuf";
import {
  AgentService,
  type RegisterServiceRequest,
  type SetMaintenanceRequest,
  type UpdateCheckRequest,
} from "@hexad/contracts/hexad/kv/v1/agent_pb";
import {
  CatalogEntrySchema,
  type CatalogQuery,
  CatalogService,
  HealthCheckSchema,
  type ListChecksRequest,
  type ListServiceHealthRequest,
  ServiceHealthSchema,
} from "@hexad/contracts/hexad/kv/v1/catalog_pb";
import type { Scope, Staleness } from "@hexad/contracts/hexad/kv/v1/common_pb";
import { invalidArgument } from "@hexad/errors";
import {
  bodyOf,
  JsonEncoder,
  type MethodDialect,
  methodDialect,
  type RestReply,
  type RestRequest,
} from "@hexad/transcoder";
import { noServiceMesh } from "../../domain/errors.ts";
import { json } from "./json.ts";
import {
  bindBlocking,
  type Binding,
  blocking,
  extend,
  isOn,
  onNode,
  parameter,
  scoped,
  SWITCH,
  TEXT,
} from "./parameters.ts";
import { jsonHeaders, sayingNothing, withIndex } from "./replies.ts";

const TEXTS = { type: "array", items: TEXT };

const STATUS_BY_VERB: Partial<Record<string, string>> = { pass: "passing", warn: "warning", fail: "critical" };

function valuesOf({ parameters }: RestRequest, name: string): string[] {
  return parameters.flatMap(([given, value]) => (given === name ? [value ?? ""] : []));
}

/** As Go reads one. */
function booleanOf(request: RestRequest, name: string, ifEmpty?: boolean): boolean {
  const text = parameter(request, name) ?? "";
  const value = text === "" ? ifEmpty : /^(1|t|true)$/i.test(text) || (/^(0|f|false)$/i.test(text) ? false : undefined);
  if (value === undefined) throw invalidArgument(name, "must be true or false");
  return value;
}

const querying = extend<{ scope?: Scope; query?: CatalogQuery }>(
  scoped,
  { ...blocking.parameters, filter: TEXT, "node-meta": TEXTS },
  (input, request) => {
    // This datacenter's instances are not the peer's.
    if (parameter(request, "peer") || parameter(request, "sameness-group")) throw noServiceMesh();
    const [filter = "", nodeMeta] = [parameter(request, "filter"), valuesOf(request, "node-meta")];
    const query: CatalogQuery = { $typeName: "hexad.kv.v1.CatalogQuery", filter, nodeMeta, stale: false };
    bindBlocking(query, request);
    input.query = query;
  },
);

const byTags = extend<{ scope?: Scope; query?: CatalogQuery; tags: string[] }>(
  querying,
  { tag: TEXTS },
  (input, request) => {
    input.tags = valuesOf(request, "tag").filter(Boolean);
  },
);

const byHealth = extend<ListServiceHealthRequest>(byTags, { passing: SWITCH }, (input, request) => {
  input.passing = parameter(request, "passing") !== undefined && booleanOf(request, "passing", true);
});

const ofChecks = extend<ListChecksRequest>(querying, {}, ({ state, service, node }) => {
  if (state + service + node === "") throw invalidArgument("The path", "must end with a name");
});

const registering = extend<RegisterServiceRequest>(onNode, { "replace-existing-checks": SWITCH }, (input, request) => {
  input.replaceExistingChecks = isOn(request, "replace-existing-checks");
});

const maintaining = extend<SetMaintenanceRequest>(
  onNode,
  { enable: { type: "boolean" }, reason: TEXT },
  (input, request) => {
    // Without an id it would be about the whole node.
    if (input.serviceId === "" && request.path.includes("/service/"))
      throw invalidArgument("The service's id", "is missing");
    input.enable = booleanOf(request, "enable");
    input.reason = parameter(request, "reason") ?? "";
  },
);

const reporting = extend<UpdateCheckRequest>(onNode, { note: TEXT }, (input, request) => {
  const status = STATUS_BY_VERB[decodeURIComponent(request.path).split("/")[4] ?? ""];
  if (status) input.result = { $typeName: "hexad.kv.v1.CheckResult", status, output: parameter(request, "note") ?? "" };
});

/** By the list or the item that they show: all who read the same thing share one. */
const bodies = new WeakMap<object, Buffer>();
const encoder = new JsonEncoder(json);
const [OPEN, COMMA, CLOSE] = [Buffer.from("["), Buffer.from(","), Buffer.from("]")];

function shared(shown: object, make: () => Buffer): Buffer {
  const known = bodies.get(shown);
  if (known) return known;
  const body = make();
  bodies.set(shown, body);
  return body;
}

/** Given the schema of its items, it encodes each only once, however they are filtered. */
function listing<Field extends string>(field: Field, schema?: DescMessage) {
  type Output = Record<Field, Message[]> & { index: bigint; filtered: boolean; staleness?: Staleness };
  const encode = schema && encoder.message(schema);
  return {
    contentType: "application/json",
    reply(output: Output, context: { stock(): RestReply }): RestReply {
      const body = shared(output[field], () => {
        if (encode === undefined) return bodyOf(context.stock());
        const pieces = output[field].flatMap((item) => [COMMA, shared(item, () => Buffer.from(encode(item)))]);
        return Buffer.concat([OPEN, ...pieces.slice(1), CLOSE]);
      });
      return withIndex({ status: 200, headers: jsonHeaders(), body }, output);
    },
  };
}

function change<Input>(method: DescMethod, bind: Binding<Input>): MethodDialect {
  return { method, bind, render: sayingNothing } as MethodDialect;
}

const catalog = CatalogService.method;
const agent = AgentService.method;
const filtering = { sources: { filter: { parameters: ["filter"] } }, bind: onNode };

export const catalogMethods: MethodDialect[] = [
  methodDialect(catalog.listServices, { bind: querying, render: listing("services") }),
  methodDialect(catalog.listInstances, { bind: byTags, render: listing("instances", CatalogEntrySchema) }),
  methodDialect(catalog.listNodes, { bind: querying, render: listing("nodes") }),
  methodDialect(catalog.listServiceHealth, { bind: byHealth, render: listing("entries", ServiceHealthSchema) }),
  methodDialect(catalog.listChecks, { bind: ofChecks, render: listing("checks", HealthCheckSchema) }),
  methodDialect(catalog.getNode, {
    bind: querying,
    render: {
      contentType: "application/json",
      schema: { type: ["object", "null"], description: "The node and its instances, or null." },
      reply: (output, context) => withIndex({ ...context.stock(), ...(!output.node && { body: "null" }) }, output),
    },
  }),

  change(agent.registerService, registering),
  change(agent.deregisterService, onNode),
  change(agent.setMaintenance, maintaining),
  change(agent.registerCheck, onNode),
  change(agent.deregisterCheck, onNode),
  change(agent.updateCheck, reporting),
  methodDialect(agent.listAgentServices, filtering),
  methodDialect(agent.listAgentChecks, filtering),
  methodDialect(agent.getAgentService, { bind: onNode }),
];
