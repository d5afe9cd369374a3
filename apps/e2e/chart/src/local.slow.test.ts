import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { freePort } from "@hexad/programs";
import { withConnection } from "@hexad/redis";
import { Child, etcdEnv, eventually, request, spawnHexad, startServe, startTestEtcd } from "@hexad/testing";
import { shared } from "@hexad/testing/vitest";
import { expect, test, vi } from "vitest";
import { CHART, podOf, render, SERVICES } from "./helm.ts";
import { LocalRelease } from "./local-release.ts";
import { LocalIngress } from "./nginx.ts";

vi.setConfig({ testTimeout: 240_000 });

const fixture = shared(async () => {
  const pages = createServer((_, answer) => answer.setHeader("content-type", "text/html").end("<title>Inside</title>"));
  await once(pages.listen(0, "127.0.0.1"), "listening");
  const page = `127.0.0.1:${pages.address().port}`;
  const release = new LocalRelease(
    await render({
      defaults: { hosts: ["hexad.example"] },
      ingress: { enabled: true },
      toolbox: { enabled: true },
      passwords: { import: { args: ["--partial", "-"] } },
      pagespeed: { allow: [page], public: false },
    }),
  );
  const ingress = new LocalIngress(release);
  const dispose = async () => {
    pages.close();
    await ingress[Symbol.asyncDispose]();
    await release[Symbol.asyncDispose]();
  };
  try {
    const redis = {
      shared: await release.startRedis("hexad-redis-shared"),
      kv: await release.startRedis("hexad-redis-kv"),
    };
    // In place of the pod's ServiceAccount. Nothing listens there: the driver has its own suite.
    const cluster = { server: `https://127.0.0.1:${await freePort()}` };
    const kubeconfig = {
      clusters: [{ name: "c", cluster }],
      contexts: [{ name: "c", context: { cluster: "c" } }],
      "current-context": "c",
    };
    const local = { HEXAD_TPU_KUBECONFIG: release.files.write("kubeconfig", JSON.stringify(kubeconfig)) };
    const replicas = {};
    for (const name of SERVICES) replicas[name] = await release.startReplica(`hexad-${name}`, local);
    await ingress.start();
    const ca = readFileSync(ingress.certificate.cert, "utf8");
    return {
      release,
      redis,
      replicas,
      ingress,
      page: `http://${page}/`,
      outside: (path, options?) => request(ingress.url, path, { ca, ...options }),
      /** Runs a command as the toolbox pod would. */
      toolbox: (args, input?) =>
        spawnHexad(args, release.envOf(release.rendered.get("Deployment", "hexad-toolbox"))).output(input),
      [Symbol.asyncDispose]: dispose,
    };
  } catch (error) {
    await dispose();
    throw error;
  }
});

const asKvAdmin = (release) => ({ "x-consul-token": release.secret("hexad-kv", "admin-token") });

test("the operator loads data and issues keys, and every REST client is served through nginx", async () => {
  const { release, ingress, toolbox, page, outside } = await fixture();
  const job = release.rendered.get("CronJob", "hexad-passwords-import");
  await spawnHexad(podOf(job).containers[0].args, release.envOf(job)).output(
    "5BAA61E4C9B93F3F0682250B6CF8331B7EE68FD8:7\n",
  );
  const breach = { Name: "Shop", Title: "Shop", Domain: "shop.example", BreachDate: "2020-01-01", IsVerified: true };
  await toolbox(["breach", "import", "catalog", "-"], JSON.stringify([breach]));
  await toolbox(["breach", "import", "accounts", "Shop", "-"], "a@example.com\n");
  const keys = {};
  for (const [service, ...flags] of [["breach"], ["flows"], ["pagespeed"], ["tpu", "--project", "p"]]) {
    keys[service] = JSON.parse(await toolbox(["keys", "create", service, "--json", ...flags]));
  }
  await eventually(async () => (await outside("/range/5BAA6")).status === 200);

  const given = { url: ingress.url, keys, page, kvToken: release.secret("hexad-kv", "admin-token") };
  const env = {
    NODE_EXTRA_CA_CERTS: ingress.certificate.cert,
    METADATA_SERVER_DETECTION: "none",
    NO_GCE_CHECK: "true",
  };
  const script = fileURLToPath(new URL("outside-clients.mjs", import.meta.url));
  expect(JSON.parse(await new Child(process.execPath, [script, JSON.stringify(given)], { env }).output())).toEqual({
    password: 7,
    breaches: [{ Name: "Shop" }],
    value: "green",
    flowUrl: expect.stringContaining(`${ingress.url}/v2/Flows/FW`),
    location: "cluster-a",
    pageTitle: "Inside",
  });
});

test("plain HTTP gets the contract's 301 once, and paths arrive as they were sent", async () => {
  const { ingress, outside, release } = await fixture();
  const plain = await request(`http://127.0.0.1:${ingress.httpPort}`, "/api/v3/dataclasses", {
    headers: { host: "hexad.example" },
  });
  expect([plain.status, plain.headers.location]).toEqual([301, "https://hexad.example/api/v3/dataclasses"]);
  expect((await outside("/api/v3/dataclasses")).status).toBe(200);

  const headers = asKvAdmin(release);
  const put = async (key) => (await outside(`/v1/kv/${key}`, { method: "PUT", headers, body: "1" })).status;
  // A proxy that tidied the second would have it stored under another name.
  expect([await put("odd/b%20c%2525%3F"), await put("odd//a/../d")]).toEqual([200, 400]);
  expect((await outside("/v1/kv/odd/?keys", { headers })).json()).toEqual(["odd/b c%25?"]);
});

test("a search under a wrong base URL, or sent to another service, is not a 404", async () => {
  const { outside, replicas } = await fixture();
  for (const path of ["/breachedaccount/a@example.com", "/v3/pasteaccount/a@example.com", "/breacheddomain/a.example"])
    expect((await outside(path)).status, path).toBe(400);
  expect((await request(replicas.flows.env.HEXAD_URL, "/api/v3/breachedaccount/a@example.com")).status).toBe(501);
});

test("every documented route is served outside but kv's administration, and no RPC is", async () => {
  const { outside, replicas, release } = await fixture();
  const hidden = [];
  for (const [name, { env }] of Object.entries(replicas)) {
    const { paths } = (await request(env.HEXAD_URL, "/openapi.json")).json();
    expect(Object.keys(paths).length).toBeGreaterThan(0);
    for (const path of Object.keys(paths)) {
      const answer = await outside(path.replace(/\{[^}]*\}/g, "x"), { method: "OPTIONS" });
      if (answer.text === "no route") hidden.push(path.split("/", 3).join("/"));
    }

    const headers = {
      authorization: `Bearer ${release.secret(`hexad-${name}`, "admin-token")}`,
      "content-type": "application/json",
    };
    const rpc = `/hexad.${name}.v1.KeyService/ListKeys`;
    const call = { method: "POST", headers, body: "{}" };
    if ((await request(env.HEXAD_URL, rpc, call)).status !== 200) continue;
    for (const path of [rpc, `/api/..${rpc}`, `${rpc}/../../api`, `${rpc}?/api/`, `/v1/projects/%2e%2e/%2e%2e${rpc}`]) {
      expect((await outside(path, call)).status, path).toBeGreaterThanOrEqual(400);
    }
  }
  expect([...new Set(hidden)].sort()).toEqual([
    "/v1/acl",
    "/v1/namespace",
    "/v1/namespaces",
    "/v1/partition",
    "/v1/partitions",
    "/v1/snapshot",
  ]);
  for (const path of ["/v1/acl/tokens", "/v1/acl/token/self/../../tokens", "/v1/kv/../acl/tokens", "/metrics"]) {
    expect((await outside(path, { headers: asKvAdmin(release) })).status, path).toBe(404);
  }
});

test("a service's token and Redis user open nothing of another's", async () => {
  const { replicas } = await fixture();
  const { HEXAD_REDIS_URL: url, HEXAD_ADMIN_TOKEN } = replicas.flows.env;
  const refused = await spawnHexad(["keys", "list", "breach"], { ...replicas.breach.env, HEXAD_ADMIN_TOKEN }).run();
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining("admin token")]);
  await expect(withConnection(url, (redis) => redis.hgetall("hexad:breach:{keys}:by-id"))).rejects.toThrow("NOPERM");
  await expect(withConnection(url.replace(/\/\/.*@/, "//"), (redis) => redis.get("hexad:flows:a"))).rejects.toThrow();
  expect(await withConnection(url, (redis) => redis.get("hexad:flows:a"))).toBeNull();
  const { stdout } = await spawnHexad(["doctor", "flows"], replicas.flows.env).run();
  expect(stdout.match(/^(?!ok).+/gm)).toBeNull();
});

test("kv's Redis keeps what it acknowledged through a kill, and the toolbox can back up both", async () => {
  const { outside, release, redis, toolbox } = await fixture();
  const headers = asKvAdmin(release);
  expect((await outside("/v1/kv/kept", { method: "PUT", headers, body: "yes" })).text).toContain("true");
  await redis.kv.stop("SIGKILL");
  await release.startRedis("hexad-redis-kv");
  await expect.poll(async () => (await outside("/v1/kv/kept?raw", { headers })).text, { timeout: 30_000 }).toBe("yes");
  const { services } = JSON.parse(await toolbox(["backup", release.files.join("all.backup"), "--json"]));
  expect([services.kv.keys > 0, services.breach.keys > 0]).toEqual([true, true]);
});

test("an admin token is rotated by two rollouts, and no request fails", async () => {
  const { release, replicas, ingress, outside } = await fixture();
  const [old, fresh] = [release.secret("hexad-kv", "admin-token"), "a-new-admin-token"];
  const statuses = [];
  let token = old;
  let loading = true;
  const load = (async () => {
    while (loading) {
      const headers = { "x-consul-token": token, connection: "close" };
      statuses.push((await outside("/v1/kv/rotating", { method: "PUT", headers, body: "1" })).status);
    }
  })();
  async function rollOut(tokens) {
    release.setSecret("hexad-kv", "admin-token", tokens);
    const before = replicas.kv;
    replicas.kv = await release.startReplica("hexad-kv");
    // As in a cluster, the proxy learns of the change only after the old replica has been told to end.
    const ended = before.child.stop();
    await ingress.reload();
    expect((await ended).code).toBe(0);
  }
  try {
    await rollOut(`${fresh},${old}`);
    token = fresh;
    await rollOut(fresh);
  } finally {
    loading = false;
    await load;
  }
  expect([statuses.length > 20, new Set(statuses)]).toEqual([true, new Set([200])]);
  expect((await outside("/v1/kv/rotating", { headers: { "x-consul-token": old } })).status).toBe(403);
});

test("the command goes on working through the rotation of a service's admin token", async () => {
  const { release, toolbox } = await fixture();
  const old = release.secret("hexad-flows", "admin-token");
  release.setSecret("hexad-flows", "admin-token", `new-token,${old}`);
  const { env } = await release.startReplica("hexad-flows");
  const before = await spawnHexad(["keys", "list", "flows"], { ...env, HEXAD_ADMIN_TOKEN: old }).output();
  expect(await toolbox(["keys", "list", "flows"])).toBe(before);
});

test("the alerts and the dashboard name only metrics that the services have", async () => {
  const { replicas } = await fixture();
  await using etcd = await startTestEtcd();
  await using onEtcd = await startServe(["kv"], etcdEnv(etcd));
  const texts = await Promise.all(
    [...Object.values(replicas), onEtcd.info].map(async ({ opsUrl }) => (await request(opsUrl, "/metrics")).text),
  );
  const known = texts.join("").match(/(?<=^# TYPE )\w+/gm);
  const used = ["alerts.yaml", "dashboard.json"].flatMap((file) =>
    readFileSync(join(CHART, "files", file), "utf8").match(/hexad_\w+/g),
  );
  const unknown = used.filter((name) => !known.includes(name.replace(/_(count|bucket)$/, "")));
  // Only a replica with a source, or with a certificate, has these.
  expect([...new Set(unknown)]).toEqual([
    "hexad_passwords_source_sync_timestamp_seconds",
    "hexad_tls_certificate_expiry_seconds",
  ]);
});
