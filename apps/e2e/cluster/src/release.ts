import { Agent, request } from "node:https";
import { text } from "node:stream/consumers";
import { spawnHexad } from "@hexad/testing";

export const BREACH = {
  Name: "Shop",
  Title: "Shop",
  Domain: "shop.example",
  BreachDate: "2020-01-01",
  IsVerified: true,
};
export const FLOW = { initial_state: "a", states: [{ name: "a", type: "trigger", transitions: [], properties: {} }] };
export const HASH = { prefix: "5BAA6", line: "1E4C9B93F3F0682250B6CF8331B7EE68FD8:7" };
export const PAGE = "page.edge.svc.cluster.local:8000";

/** GKE's labels, and the chips, that make the node hold workers of the type v6e-1. */
export async function addChips({ control }) {
  const labels = {
    "cloud.google.com/gke-tpu-accelerator": "tpu-v6e-slice",
    "cloud.google.com/gke-tpu-topology": "1x1",
  };
  await control.call("PATCH", "/api/v1/nodes/localhost", { metadata: { labels } });
  await control.call("PATCH", "/api/v1/nodes/localhost/status", { status: { capacity: { "google.com/tpu": "4" } } });
}

/** One installed release, as its operator and its clients reach it. Its host is <namespace>.example. */
export class Release {
  /** Traefik has no certificate that names that host. */
  agent = new Agent({ keepAlive: true, rejectUnauthorized: false });
  tokens = {};

  constructor(
    readonly cluster,
    readonly namespace,
  ) {
    this.host = `${namespace}.example`;
  }

  async adminToken(service) {
    return (this.tokens[service] ??= await this.cluster.secret(this.namespace, `hexad-${service}`, "admin-token"));
  }

  /** A request through Traefik. */
  rest(path, { body, headers, ...options } = {}) {
    const all = { host: this.host, "user-agent": "hexad-tests", ...headers };
    const given = { ...options, headers: all, agent: this.agent, signal: AbortSignal.timeout(120_000) };
    return new Promise((resolve, reject) => {
      request(this.cluster.url + path, given, (answer) => {
        text(answer).then(
          (got) => resolve({ status: answer.statusCode, text: got, json: () => JSON.parse(got) }),
          reject,
        );
      })
        .on("error", reject)
        .end(body);
    });
  }

  async kv(method, path, body?) {
    return this.rest(`/v1/${path}`, { method, body, headers: { "x-consul-token": await this.adminToken("kv") } });
  }

  /** A gRPC call from the client pod, with a key's header or else the admin token. */
  async grpc(service, method, message, header?) {
    const flags = ["-plaintext", "-connect-timeout=120", "-d", JSON.stringify(message)];
    const credential = header ?? `authorization: Bearer ${await this.adminToken(service)}`;
    const target = [`hexad-${service}-grpc.${this.namespace}:8080`, method];
    const command = ["/programs/grpcurl", ...flags, "-H", credential, ...target];
    return JSON.parse(await this.cluster.kubectl("edge", "exec", "client", "--", ...command));
  }

  /** Starts the command in a pod of a Deployment. Under emulation, it takes a minute to start. */
  exec(deployment, ...args) {
    return this.cluster.spawn(this.namespace, "exec", "--stdin", `deploy/hexad-${deployment}`, "--", "hexad", ...args);
  }

  /** Runs the command on the host, through `kubectl port-forward`. */
  async run(service, args, input?) {
    await using forward = this.cluster.spawn(
      this.namespace,
      "port-forward",
      "--address=127.0.0.1",
      `deploy/hexad-${service}`,
      ":8080",
    );
    const [address] = await forward.until(() => /127\.0\.0\.1:\d+/.exec(forward.stdout), 120_000);
    const settings = { HEXAD_URL: `http://${address}`, HEXAD_ADMIN_TOKEN: await this.adminToken(service) };
    return await spawnHexad(args, settings).output(input);
  }

  async createKey(service, ...flags) {
    return JSON.parse(await this.run(service, ["keys", "create", service, "--json", ...flags]));
  }

  /** Gives breach one account, and flows one flow. Returns their keys. */
  async loadData() {
    await this.run("breach", ["breach", "import", "catalog", "-"], JSON.stringify([BREACH]));
    await this.run("breach", ["breach", "import", "accounts", "Shop", "-"], "a@example.com\n");
    const keys = { breach: await this.createKey("breach"), flows: await this.createKey("flows") };
    const form = new URLSearchParams({ FriendlyName: "Flow", Status: "draft", Definition: JSON.stringify(FLOW) });
    const headers = { "content-type": "application/x-www-form-urlencoded", authorization: basic(keys.flows) };
    const created = await this.rest("/v2/Flows", { method: "POST", headers, body: form.toString() });
    if (created.status !== 201) throw new Error(`no flow was made: ${created.status} ${created.text}`);
    return keys;
  }

  /** What `loadData` gave, as REST clients with those keys get it. */
  async readData(keys) {
    const found = await this.rest("/api/v3/breachedaccount/a@example.com", {
      headers: { "hibp-api-key": keys.breach.secret },
    });
    const listed = await this.rest("/v2/Flows", { headers: { authorization: basic(keys.flows) } });
    return { breaches: found.json(), flows: listed.json().flows.map((flow) => flow.friendly_name) };
  }

  /** Waits until Traefik sends these paths to the services. */
  async untilRouted(...paths) {
    const isRouted = ({ status, text: body }) => status < 500 && !body.startsWith("404 page not found");
    for (const path of paths) await this.cluster.poll(() => this.rest(path).then(isRouted, () => false));
  }
}

export const LOADED = { breaches: [{ Name: "Shop" }], flows: ["Flow"] };

export function basic({ id, secret }) {
  return `Basic ${btoa(`${id}:${secret}`)}`;
}
