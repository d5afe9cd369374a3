import { randomUUID } from "node:crypto";
import { Tpu } from "@hexad/contracts/google/cloud/tpu/v2/tpu_pb";
import { eventually, rpcProtocols } from "@hexad/testing";
import { shared } from "@hexad/testing/vitest";
import { afterEach, describe, expect, test } from "vitest";
import { node, PARENT, requestFor, slices, TpuApi } from "./api.ts";
import { TestDeployment, ZONE } from "./deployment.ts";

const fixture = shared(async () => {
  const deployment = new TestDeployment();
  const hexad = await deployment.replica();
  const { secret } = await hexad.json(["keys", "create", "tpu", "--project", "p"]);
  return {
    deployment,
    hexad,
    api: new TpuApi(hexad, secret),
    [Symbol.asyncDispose]: () => deployment[Symbol.asyncDispose](),
  };
});
afterEach(async () => (await fixture()).api.clear());

const later = { queueingPolicy: { validAfterDuration: "3600s" } };
const typeOf = (any) => any["@type"].replace("type.googleapis.com/", "");

test("the contract's seven methods", async () => {
  const { api } = await fixture();
  await api.create(
    "a",
    node("v4-8", { networkConfig: { network: "net" }, serviceAccount: { email: "e" }, tags: ["t"] }),
  );
  expect(await api.get(`/v1alpha1/${PARENT}/nodes/a`)).toEqual({
    name: `${PARENT}/nodes/a`,
    acceleratorType: "v4-8",
    tensorflowVersion: "default",
    network: "net",
    serviceAccount: "e",
    state: "READY",
    health: "HEALTHY",
    ipAddress: "127.0.0.1",
    port: "8470",
    networkEndpoints: [{ ipAddress: "127.0.0.1", port: 8470 }],
    createTime: expect.stringMatching(/^\d{4}-.*Z$/),
    apiVersion: "V2_ALPHA1",
  });
  expect(await api.get(`/v1alpha1/${PARENT}`)).toEqual({ name: PARENT, locationId: ZONE, displayName: "Test A" });

  const stop = await api.change("POST", "nodes/a:stop", {});
  const polled = await api.get(`/v2alpha1/${stop.name}`);
  expect(polled.metadata).toMatchObject({ verb: "stop", target: `${PARENT}/nodes/a`, apiVersion: "v2" });
  expect([typeOf(stop.response), typeOf(polled.response), typeOf(polled.metadata)]).toEqual([
    "google.cloud.tpu.v2.Node",
    "google.cloud.tpu.v2alpha1.Node",
    "google.cloud.tpu.v2alpha1.OperationMetadata",
  ]);

  await api.queue("q", { ...slices(2, node()), ...later });
  const { state, tpu } = await api.get(`/v2alpha1/${PARENT}/queuedResources/q`);
  expect([state, tpu.nodeSpec[0].multiNodeParams]).toEqual([{ state: "ACCEPTED", acceptedData: {} }, { nodeCount: 2 }]);

  await api.change("POST", "nodes/a:start");
  const deletion = await api.call("DELETE", `/v1alpha1/${PARENT}/nodes/a?requestId=${randomUUID()}`);
  expect(await api.send("DELETE", `/v2alpha1/${deletion.name}`)).toMatchObject({ status: 200, text: "{}" });
  expect(await api.refusal("GET", `/v2alpha1/${deletion.name}`)).toBe("RESOURCE_NOT_FOUND");
  expect(JSON.stringify(await api.get("operations?pageSize=1000"))).not.toContain(deletion.name);
  await api.reaches("nodes/a", "GONE");
});

test("a body may be written as in Google's guide to queued resources", async () => {
  const { api, hexad } = await fixture();
  const body = `{
    'tpu': {
      'node_spec': {
        'parent': '${PARENT}',
        'node_id': 'a',
        'node': { 'accelerator_type': 'v4-8', 'runtime_version': 'default', },
      },
    },
    'guaranteed': { 'reserved': true, },
    'queueing_policy': { 'valid_after_duration': { 'seconds': 3600 } },
  }`;
  const path = `/v2alpha1/${PARENT}/queuedResources`;
  const headers = { authorization: `Bearer ${api.token}`, "content-type": "application/json" };
  await hexad.request(`${path}?queued_resource_id=q`, { method: "POST", headers, body });
  expect(await api.get(`${path}/q`)).toMatchObject({
    tpu: { nodeSpec: [{ nodeId: "a", node: node() }] },
    guaranteed: { reserved: true },
    ...later,
  });
});

test("a POST with X-HTTP-Method-Override: PATCH is an update", async () => {
  const { api, hexad } = await fixture();
  await api.create("a");
  const headers = { authorization: `Bearer ${api.token}`, "x-http-method-override": "PATCH" };
  const body = '{"description":"patched"}';
  await hexad.request(`/v2/${PARENT}/nodes/a?updateMask=description`, { method: "POST", headers, body });
  expect((await api.get("nodes/a")).description).toBe("patched");
});

describe("labels and metadata keep __proto__ and other keys that objects have a meaning for", () => {
  const entries = ["__proto__", "constructor", "toString", "toJSON", "hasOwnProperty"].map((key) => [key, "v"]);
  const maps = { labels: Object.fromEntries(entries), metadata: Object.fromEntries(entries) };
  const entriesOf = ({ labels, metadata }) => [Object.entries(labels), Object.entries(metadata)];

  test("over REST, in a node, its operation and an update", async () => {
    const { api } = await fixture();
    expect(entriesOf((await api.create("a", node("v4-8", maps))).response)).toEqual([entries, entries]);
    await api.change("PATCH", "nodes/a", { labels: Object.fromEntries(entries.slice(0, 1)) });
    expect(entriesOf(await api.get("nodes/a"))).toEqual([entries.slice(0, 1), entries]);
  });

  test.each(rpcProtocols)("over %s, in a queued resource", async (protocol) => {
    const { hexad } = await fixture();
    const client = hexad.admin(Tpu, protocol);
    const queuedResource = {
      resource: { case: "tpu", value: { nodeSpec: [{ node: node("v4-8", maps) }] } },
      queueingPolicy: { startTimingConstraints: { case: "validAfterDuration", value: { seconds: 3600n } } },
    };
    await client.createQueuedResource({ parent: PARENT, queuedResourceId: "q", queuedResource });
    const { resource } = await client.getQueuedResource({ name: `${PARENT}/queuedResources/q` });
    expect(entriesOf(resource.value.nodeSpec[0].node)).toEqual([entries, entries]);
  });
});

test("large resources are read and listed whole", async () => {
  const { api } = await fixture();
  const metadata = { notes: "x".repeat(200_000) };
  for (const id of ["a", "b"]) await api.queue(id, requestFor(node("v4-8", { metadata }), later));
  const read = [await api.get("queuedResources/a"), ...(await api.queued())];
  expect(read.map(({ tpu }) => tpu.nodeSpec[0].node.metadata)).toEqual([metadata, metadata, metadata]);
});

test("a repeated requestId gives the first operation, even at once, and other arguments are refused", async () => {
  const { api, deployment } = await fixture();
  const path = `/v2alpha1/${PARENT}/nodes?nodeId=a&requestId=${randomUUID()}`;
  const labelled = (labels) => api.call("POST", path, node("v4-8", { labels }));
  const operations = await Promise.all([
    labelled({ a: "1", b: "2" }),
    labelled({ b: "2", a: "1" }),
    labelled({ a: "1", b: "2" }),
  ]);
  expect(new Set(operations.map(({ name }) => name)).size).toBe(1);
  expect(await api.refusal("POST", path, node("v4-16"))).toBe("INVALID_FIELD");
  await api.ended(operations[0]);

  const deletion = `/v1alpha1/${PARENT}/nodes/a?requestId=${randomUUID()}`;
  const first = await api.change("DELETE", deletion);
  await api.create("a");
  expect((await api.call("DELETE", deletion)).name).toBe(first.name);
  expect([await api.state("nodes/a"), deployment.running()]).toEqual(["READY", ["a/0"]]);
});

describe("bad input names its field and leaves nothing behind", () => {
  const spec = "queued_resource.tpu.node_spec";
  const create = (body, query = "nodeId=a") => [`nodes?${query}`, body];
  const queue = (body, query = "") => [`queuedResources?queuedResourceId=q${query}`, body];
  const script = { metadata: { "startup-script": "touch ran" } };
  test.each([
    ["node_id", create(node(), "nodeId=a%2Fb")],
    ["node_id", create(node(), `nodeId=${"a".repeat(129)}`)],
    ["node.accelerator_type", create({})],
    ["node.accelerator_type", create(node("v6e-1"))],
    ["node.accelerator_config", create(node("v4-8", { acceleratorConfig: { type: "V4", topology: "2x2x1" } }))],
    ["node.accelerator_config", create(node("", { acceleratorConfig: { type: "V4", topology: "9x9x9" } }))],
    ["node.runtime_version", create(node("v4-8", { runtimeVersion: "constructor" }))],
    ["node.metadata", create(node("v4-8", script))],
    ["node.labels", create(node("v4-8", { labels: { a: "x".repeat(64) } }))],
    ["node", create(node("v4-8", { metadata: { a: "x".repeat(300_000) } }))],
    ["node.tensorflow_version", [`/v1alpha1/${PARENT}/nodes?nodeId=a`, { acceleratorType: "v4-8" }]],
    ["request_id", queue(requestFor(node()), "&requestId=00000000-0000-0000-0000-000000000000")],
    [spec, queue({})],
    [spec, queue(slices(5, node()))],
    [spec, queue(slices(2_000_000_000, node()))],
    [spec, queue({ tpu: { nodeSpec: [{ node: node() }, { node: node("gpu-2") }] } })],
    [spec, queue({ tpu: { nodeSpec: [0, 1].map(() => ({ nodeId: "a", node: node() })) } })],
    [`${spec}[0].multislice_params.node_count`, queue(slices(-1, node()))],
    [`${spec}[0].parent`, queue({ tpu: { nodeSpec: [{ parent: `projects/other/locations/${ZONE}`, node: node() }] } })],
    [`${spec}[0].node.metadata`, queue(requestFor(node("v4-8", script)))],
    [
      "queued_resource.queueing_policy",
      queue(requestFor(node(), { queueingPolicy: { validUntilTime: "2001-01-01T00:00:00Z" } })),
    ],
  ])("%s, case %#", async (field, [path, body]) => {
    const { api, deployment } = await fixture();
    const operations = () => api.get("operations?pageSize=1000");
    const before = await operations();
    expect((await api.send("POST", path, body)).json()).toEqual({
      error: {
        code: 400,
        status: "INVALID_ARGUMENT",
        message: expect.stringContaining(field),
        details: [
          expect.objectContaining({ "@type": "type.googleapis.com/google.rpc.ErrorInfo", metadata: { field } }),
        ],
      },
    });
    expect([await operations(), await api.nodes(), await api.queued(), deployment.running()]).toEqual([
      before,
      [],
      [],
      [],
    ]);
  });
});

test.each([
  ["GET", "nodes/absent", 404, "NOT_FOUND"],
  ["GET", "projects/p/locations/nowhere/nodes", 404, "NOT_FOUND"],
  ["POST", "projects/p/locations/nowhere/nodes", 404, "NOT_FOUND"],
  ["GET", "acceleratorTypes/v6e-1", 404, "NOT_FOUND"],
  ["GET", "acceleratorTypes?filter=type%3Dv4-8", 400, "INVALID_ARGUMENT"],
  ["GET", "nodes?pageToken=zzz", 400, "INVALID_ARGUMENT"],
  ["GET", `projects/other/locations/${ZONE}/nodes`, 403, "PERMISSION_DENIED"],
  ["GET", `projects/other/locations/${ZONE}/operations/x`, 403, "PERMISSION_DENIED"],
  ["GET", "projects/-/locations/-/nodes", 403, "PERMISSION_DENIED"],
  ["GET", "/v1/projects/other/locations", 403, "PERMISSION_DENIED"],
  ["POST", "nodes/a:getGuestAttributes", 501, "UNIMPLEMENTED"],
  ["POST", `/v1alpha1/${PARENT}/nodes/a:reimage`, 501, "UNIMPLEMENTED"],
])("%s %s is %i", async (method, path, code, status) => {
  const answer = await (await fixture()).api.send(method, path);
  expect([answer.status, answer.json().error]).toMatchObject([code, { code, status }]);
});

test("a patch replaces what its mask names, and cannot bring in a script", async () => {
  const { api } = await fixture();
  const config = { acceleratorConfig: { type: "V4", topology: "2x2x1" }, networkConfig: { network: "n" } };
  await api.create("a", node("", { ...config, description: "old", labels: { a: "1" }, state: "STOPPED", unknown: 1 }));
  const change = { description: "ignored", networkConfig: { enableExternalIps: true } };
  const { response } = await api.change(
    "PATCH",
    "nodes/a?updateMask=labels,network_config.enable_external_ips",
    change,
  );
  expect(response).toMatchObject({ description: "old", acceleratorType: "v4-8", state: "READY" });
  expect([response.labels, response.networkConfig]).toEqual([undefined, { network: "n", enableExternalIps: true }]);
  expect(await api.refusal("PATCH", "nodes/a?updateMask=acceleratorType", node("v4-16"))).toBe("INVALID_FIELD");
  expect(await api.refusal("PATCH", "nodes/a", { metadata: { "startup-script": "true" } })).toBe("INVALID_FIELD");
});

test("enums are numbers only for a client that asks", async () => {
  const { api } = await fixture();
  const { name } = await api.create("a");
  const stateWith = async (query) => (await api.get(`${name}?${query}`)).response.state;
  expect([await stateWith("$alt=json%3Benum-encoding=int"), await stateWith("alt=json"), await stateWith("")]).toEqual([
    2,
    "READY",
    "READY",
  ]);
});

test("a page that is asked for again lists what single reads give, in each version and encoding, as it changes", async () => {
  const { api, hexad } = await fixture();
  const headers = { authorization: `Bearer ${api.token}` };
  async function compare(ids) {
    for (const version of ["v2", "v2alpha1", "v2"]) {
      for (const query of ["", "?$alt=json%3Benum-encoding=int"]) {
        // Not through `api`, whose answers must fit /openapi.json, where enums are names.
        const read = async (path) =>
          (await fetch(`${hexad.url}/${version}/${PARENT}/nodes${path}${query}`, { headers })).json();
        expect((await read("")).nodes).toEqual(await Promise.all(ids.map((id) => read(`/${id}`))));
      }
    }
  }
  await api.create("a", node("v4-8", { description: "two\nlines" }));
  await compare(["a"]);
  expect((await api.get("nodes?pageSize=1")).nextPageToken).toBeUndefined();
  await api.change("POST", "nodes/a:stop");
  await compare(["a"]);
  await api.create("b");
  await compare(["a", "b"]);
  expect((await api.get("nodes?pageSize=1")).nextPageToken).toEqual(expect.any(String));
});

test("pages come by name, over all locations, whatever is deleted between them", async () => {
  const { api } = await fixture();
  for (const id of ["c", "a", "b", "d"]) await api.queue(id, requestFor(node(), later));
  const elsewhere = "projects/p/locations/test-b/queuedResources";
  await api.change("POST", `${elsewhere}?queuedResourceId=a`, requestFor(node("v6e-1"), later));
  const page = (token) => api.get(`projects/p/locations/-/queuedResources?pageSize=3&pageToken=${token}`);
  const ids = ({ queuedResources }) => queuedResources.map(({ name }) => name.replace(/.*test-(.).*\//, "$1/"));

  const first = await page("");
  await api.deleteQueued("c");
  const second = await page(first.nextPageToken);
  expect([ids(first), ids(second), second.nextPageToken]).toEqual([["a/a", "a/b", "a/c"], ["a/d", "b/a"], undefined]);
  await api.change("DELETE", `${elsewhere}/a`);
});

test("a request waits for its start time, and fails if it is still waiting at its end", async () => {
  const { api } = await fixture();
  const validAfterTime = new Date(Date.now() + 700).toISOString();
  await api.queue("timed", requestFor(node("v4-32"), { queueingPolicy: { validAfterTime } }));
  await api.reaches("queuedResources/timed", "ACTIVE");
  expect(Date.parse((await api.get("nodes/timed")).createTime)).toBeGreaterThanOrEqual(Date.parse(validAfterTime));

  await api.queue("late", requestFor(node(), { queueingPolicy: { validUntilDuration: "0.2s" } }));
  await api.reaches("queuedResources/late", "FAILED");
  expect((await api.get("queuedResources/late")).state.failedData.error.code).toBe(4);
  const deleted = await api.call("DELETE", `/v2alpha1/${PARENT}/queuedResources/late`);
  expect(typeOf(deleted.response)).toBe("google.cloud.tpu.v2alpha1.QueuedResource");
});

test("a request whose node's name was taken while it waited fails, and leaves that node alone", async () => {
  const { api, deployment } = await fixture();
  await api.create("full", node("v4-32"));
  await api.queue("twin", requestFor(node()));
  await api.create("twin", node("gpu-2"));
  await api.deleteNode("full");
  await api.reaches("queuedResources/twin", "FAILED");
  await api.deleteQueued("twin");
  expect(deployment.running()).toEqual(["twin/0"]);
});

test("while an operation runs, a cancel or a delete ends it, and all else is refused", async () => {
  const { api, deployment, hexad } = await fixture();
  await api.create("stopped");
  await api.change("POST", "nodes/stopped:stop");
  await api.create("runs");
  // A replica of another home takes calls, and leaves the work to this one.
  const other = new TpuApi(await deployment.replica({ HEXAD_TPU_HOME: "elsewhere" }), api.token);
  hexad.child.signal("SIGSTOP");
  const started = await other.call("POST", "nodes/stopped:start");
  const cancelled = await other.call("POST", "nodes?nodeId=a", node());
  const aborted = await other.call("POST", "nodes?nodeId=b", node());
  expect(await other.refusal("POST", "nodes/a:stop")).toBe("OPERATION_RUNNING");
  for (const { name } of [started, cancelled]) await other.call("POST", `${name}:cancel`);
  await other.call("DELETE", "nodes/b");
  await eventually(() => other.hexad.child.stdout.includes("leaves them alone"));
  await other.hexad.child.stop();
  hexad.child.signal("SIGCONT");

  const ends = await Promise.all([started, cancelled, aborted].map((operation) => api.ended(operation)));
  expect(ends.map(({ error, response }) => [error.code, response])).toEqual([
    [1, undefined],
    [1, undefined],
    [10, undefined],
  ]);
  await api.reaches("nodes/b", "GONE");
  expect([await api.state("nodes/stopped"), await api.state("nodes/a"), deployment.running()]).toEqual([
    "STOPPED",
    "GONE",
    ["runs/0"],
  ]);
});
