// Tries every RPC of the protos with every role, so that a new RPC is covered without a change here.
import { getOption } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { Tpu } from "@hexad/contracts/google/cloud/tpu/v2/tpu_pb";
import { access, Audience, Level } from "@hexad/contracts/hexad/api/v1/access_pb";
import { AclService } from "@hexad/contracts/hexad/kv/v1/acl_pb";
import { KvService, Selection, Verb } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { eventually, startServe } from "@hexad/testing";
import { shared } from "@hexad/testing/vitest";
import { expect, test } from "vitest";
import { IdentityProvider } from "./identity-provider.ts";

const GENERATED = import.meta.glob("../../../../libs/contracts/src/gen/{hexad,google}/**/*_pb.ts", { eager: true });

const METHODS = Object.values(GENERATED)
  .flatMap((module) => Object.values(module).filter((value) => value.kind === "service"))
  .filter(({ typeName }) => /^(hexad\.(?!testing)|google\.(cloud|longrunning))/.test(typeName))
  .flatMap(({ methods }) => methods);

const EDITING = [Level.READ, Level.READ_SENSITIVE, Level.WRITE, Level.DELETE];
const ALLOWED = {
  nobody: () => [],
  viewer: () => [Level.READ],
  editor: () => EDITING,
  admin: () => [...EDITING, Level.ADMIN_READ, Level.ADMIN_WRITE],
  ml: ({ parent }) => (/^(google|hexad\.(tpu|api))\./.test(parent.typeName) ? EDITING : []),
};

const nameOf = (method) => `${method.parent.typeName}.${method.name}`;

function isAllowed(name, method) {
  if (getOption(method, access).audience === Audience.PUBLIC) return true;
  // Google's protos cannot declare a level, and a plain Read of kv asks for a value.
  const ofGoogle = /^(Get|List|Wait)/.test(method.name) ? Level.READ : Level.WRITE;
  const level = method === KvService.method.read ? Level.READ_SENSITIVE : getOption(method, access).level || ofGoogle;
  return ALLOWED[name](method).includes(level);
}

const provider = shared(() => IdentityProvider.start());
const server = shared(async () => startServe(["all"], (await provider()).settings));
const headersOf = async (name) => ({ authorization: `Bearer ${await (await provider()).tokenOf(name)}` });

/** Sends an empty request, and takes the first answer. */
async function call(client, method) {
  const stop = new AbortController();
  const isUpload = ["client_streaming", "bidi_streaming"].includes(method.methodKind);
  const answer = client[method.localName](isUpload ? (async function* () {})() : {}, { signal: stop.signal });
  try {
    await (answer instanceof Promise ? answer : answer[Symbol.asyncIterator]().next());
  } finally {
    stop.abort();
  }
}

test.each(Object.keys(ALLOWED))("over gRPC, %s may call just the RPCs that the role allows", async (name) => {
  const [hexad, headers] = [await server(), await headersOf(name)];
  const clients = new Map(METHODS.map(({ parent }) => [parent, hexad.client(parent, "grpc", headers)]));
  const refused = [];
  for (const method of METHODS) {
    const failure = await call(clients.get(method.parent), method).catch((error) => error);
    if (failure?.code === Code.PermissionDenied && /needs the role/.test(failure.message)) refused.push(nameOf(method));
    expect(failure?.message ?? "", nameOf(method)).not.toMatch(/sign-in token|admin token|internal error/);
  }
  expect(METHODS.length).toBeGreaterThan(150);
  expect(refused).toEqual(METHODS.filter((method) => !isAllowed(name, method)).map(nameOf));
});

test.each(Object.keys(ALLOWED))("over REST, %s gets 403 from just the routes that the role lacks", async (name) => {
  const [hexad, headers] = [await server(), await headersOf(name)];
  const { paths } = (await hexad.request("/openapi.json")).json();
  const [refused, expected] = [[], []];
  for (const [template, operations] of Object.entries(paths)) {
    for (const [verb, { operationId }] of Object.entries(operations)) {
      const route = `${verb} ${template}`;
      const method = METHODS.find((one) => nameOf(one) === operationId.replace(/\.\d+$/, ""));
      const answer = await fetch(hexad.url + template.replace(/\{.+?\}/g, "x"), {
        method: verb.toUpperCase(),
        headers,
      });
      if (answer.status !== 403) await answer.body?.cancel();
      else if (/needs the role/.test(await answer.text())) refused.push(route);
      if (!isAllowed(name, method)) expected.push(route);
    }
  }
  expect(Object.keys(paths).length).toBeGreaterThan(80);
  expect(refused).toEqual(expected);
});

test("whatever changes something, or reads a secret or a person's data, is beyond a viewer", () => {
  const forViewers = METHODS.filter((method) => isAllowed("viewer", method)).map(({ name }) => name);
  const changing =
    /^(Create|Update|Delete|Put|Import|Remove|Erase|Set|Replace|Rotate|Revoke|Add|Cancel|Start|Stop|Exec|Release)/;
  expect(
    forViewers.filter((name) => changing.test(name) || /^(Search|Inspect|Watch$)|TestUsers|Log$/.test(name)),
  ).toEqual([]);
  const forEditors = METHODS.filter((method) => isAllowed("editor", method)).map(({ name }) => name);
  expect(
    forEditors.filter((name) => /^(Create|Update|Delete|Rotate|Revoke|Add).*(Key|Token|Policy)$/.test(name)),
  ).toEqual([]);
});

test("a viewer sees the names of kv's keys, and their values by no route", async () => {
  const hexad = await server();
  await hexad.admin(KvService).put({ key: "db/password", value: Buffer.from("canary") });
  const kv = hexad.client(KvService, "connect", await headersOf("viewer"));
  expect((await kv.read({ key: "db/", selection: Selection.NAMES })).names).toEqual(["db/password"]);
  await expect(kv.read({ key: "db/", selection: Selection.PREFIX })).rejects.toHaveReason("ROLE_REQUIRED");
  await expect(kv.transact({ operations: [{ kv: { verb: Verb.GET, key: "db/password" } }] })).rejects.toHaveReason(
    "ROLE_REQUIRED",
  );
  const headers = { "x-consul-token": await (await provider()).tokenOf("viewer") };
  for (const query of ["password?raw", "?recurse"])
    expect((await hexad.request(`/v1/kv/db/${query}`, { headers })).status).toBe(403);
});

test("a viewer sees tpu's nodes, requests and operations without their metadata", async () => {
  const hexad = await server();
  const parent = "projects/secrets/locations/local-a";
  const node = { acceleratorType: "v4-8", runtimeVersion: "default", metadata: { password: "canary" } };
  const resource = {
    case: "tpu",
    value: { nodeSpec: [{ parent, nameStrategy: { case: "nodeId", value: "n" }, node }] },
  };
  await hexad.admin(Tpu).createQueuedResource({ parent, queuedResourceId: "q", queuedResource: { resource } });
  for (const path of ["nodes/n", "nodes", "queuedResources/q", "queuedResources", "operations"]) {
    const read = async (name) =>
      (await hexad.request(`/v2/${parent}/${path}`, { headers: await headersOf(name) })).text;
    await eventually(async () => (await read("editor")).includes("canary"));
    expect(await read("viewer")).toContain("v4-8");
    expect(await read("viewer")).not.toContain("canary");
  }
});

test("kv does not send a user's credential back", async () => {
  const acl = (await server()).client(AclService, "connect", await headersOf("admin"));
  expect((await acl.getOwnToken({})).token.secretId).toBe("");
});
