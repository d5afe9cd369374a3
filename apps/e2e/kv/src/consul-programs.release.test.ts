// The programs that people run on Consul, unmodified, on both stores.
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname } from "node:path";
import { LocalKubernetes } from "@hexad/e2e-tpu/kubernetes/cluster.ts";
import { freePort, provideProgram } from "@hexad/programs";
import {
  Child,
  consulEnv,
  consulProgram,
  etcdEnv,
  eventually,
  needProgram,
  request,
  startServe,
  startTestEtcd,
  TempDir,
} from "@hexad/testing";
import { traefikProgram } from "@hexad/testing/programs";
import { shared } from "@hexad/testing/vitest";
import { describe, expect, onTestFinished, test } from "vitest";
import { Api, rule } from "./api.ts";
import { environment, START_MS, started, startPatroni, startVault, tofuProgram, vaultProgram } from "./programs.ts";

const SETTINGS = {
  HEXAD_KV_CHECK_ALLOW: "127.0.0.1",
  HEXAD_KV_LOGIN_ALLOW: "127.0.0.1",
  HEXAD_ENCRYPTION_KEY: "a key that only tests use",
};

const PROVIDER = "terraform-provider-consul";

const providerProgram = () =>
  provideProgram({
    names: [`${PROVIDER}_v2.23.0`],
    // A plugin has no version flag, and says that it is one.
    version: { args: [], accept: /This binary is a plugin/ },
    conda: `${PROVIDER}=2.23.0`,
    directory: "plugins/registry.terraform.io/hashicorp/consul/2.23.0/linux_amd64",
    advice: "Install micromamba to fetch Terraform's provider for Consul.",
  });

const etcd = shared(startTestEtcd);
const kubernetes = shared(() => LocalKubernetes.start());

function scratch() {
  const files = new TempDir();
  chmodSync(files.path, 0o755);
  onTestFinished(() => files[Symbol.asyncDispose]());
  return files;
}

describe.each(["Redis", "etcd"])("on %s", { timeout: 600_000 }, (store) => {
  const server = shared(async () =>
    startServe(["kv"], { ...SETTINGS, ...(store === "etcd" && etcdEnv(await etcd())) }),
  );

  /** The ports of the healthy instances that have a tag. */
  async function untilTagged(service, tag, ports) {
    const api = Api.of(await server());
    const found = async () =>
      (await api.ok(`GET /health/service/${service}?passing&tag=${tag}`)).map(({ Service }) => Service.Port);
    await expect.poll(found, { timeout: START_MS, interval: 200 }).toEqual(ports);
  }

  test("Vault registers with no warning, and its active tag follows a failover", async () => {
    const [hexad, files] = [await server(), scratch()];
    const rules = [
      rule("key_prefix", "vault/", "write"),
      rule("service", "vault", "write"),
      rule("session_prefix", "", "write"),
    ];
    const { token } = await Api.of(hexad).user(rules.join("") + rule("node_prefix", "", "read"));
    const vaults = [await startVault("one", hexad, files, { token }), await startVault("two", hexad, files, { token })];
    const { keys } = (await vaults[0].call("sys/init", { secret_shares: 1, secret_threshold: 1 })).json();
    await vaults[0].call("sys/unseal", { key: keys[0] });
    await untilTagged("vault", "active", [vaults[0].port]);
    await vaults[1].call("sys/unseal", { key: keys[0] });
    await untilTagged("vault", "standby", [vaults[1].port]);

    await vaults[0].child.stop("SIGKILL");
    await untilTagged("vault", "active", [vaults[1].port]);
    expect(await vaults[1].state()).toBe("active");
    // Vault says this on Consul too, when two of its own changes come at once.
    const isOwn = (line) => /concurrent .*state change notify dropped$/.test(line);
    const lines = vaults.flatMap(({ child }) => child.stderr.split("\n")).filter((line) => !isOwn(line));
    expect(lines.filter((line) => /\[(WARN|ERROR)\].*(consul|service_registration)/.test(line))).toEqual([]);
  });

  test("Patroni's tags follow a failover", async () => {
    const [hexad, files] = [await server(), scratch()];
    const consul = { register_service: true, service_check_interval: "1s" };
    const [one, two] = [
      await startPatroni("one", hexad, files, consul),
      await startPatroni("two", hexad, files, consul),
    ];
    await untilTagged("db", "primary", [one.port]);
    await untilTagged("db", "replica", [two.port]);
    await one.child.stop();
    await untilTagged("db", "primary", [two.port]);
    await untilTagged("db", "replica", []);
    expect(one.child.stderr + two.child.stderr).not.toMatch(/Consul\w*(Exception|Error)|Error communicating with DCS/);
  });

  test("a consul-template template with service and key renders, and follows changes", async () => {
    const [hexad, files, program] = [await server(), scratch(), await needProgram(vaultProgram())];
    const api = Api.of(hexad);
    await api.put("app/colour", "blue");
    await api.register({ Name: "app", ID: "a", Port: 1, Check: { TTL: "1h", Status: "passing" } });

    // consul-template runs inside Vault's agent, which first needs a Vault to sign in to.
    const address = `127.0.0.1:${await freePort()}`;
    const flags = ["-dev", "-dev-no-store-token", "-dev-root-token-id=root", `-dev-listen-address=${address}`];
    const vault = started(new Child(program.path, ["server", ...flags], { env: environment(files) }), "SIGKILL");
    await vault.until(() => vault.stdout.includes("Root Token"), START_MS);
    const destination = files.join("rendered");
    const contents =
      '{{ key "app/colour" }}{{ range service "app" }} {{ .Address }}:{{ .Port }}{{ end }} on {{ len nodes }}';
    const config = {
      vault: { address: `http://${address}` },
      auto_auth: { method: [{ type: "token_file", config: { token_file_path: files.write("token", "root") } }] },
      template: [{ contents, destination }],
    };
    const env = { ...environment(files), CONSUL_HTTP_ADDR: api.url, CONSUL_HTTP_TOKEN: api.token };
    started(
      new Child(program.path, ["agent", `-config=${files.write("agent.json", JSON.stringify(config))}`], { env }),
      "SIGKILL",
    );
    const rendered = () =>
      expect.poll(() => existsSync(destination) && readFileSync(destination, "utf8"), { timeout: 60_000 });

    await rendered().toBe("blue 127.0.0.1:1 on 1");
    await api.register({ Name: "app", ID: "b", Address: "b.example", Port: 2 });
    await rendered().toBe("blue 127.0.0.1:1 b.example:2 on 1");
    await api.done("PUT /agent/check/fail/service:a");
    await api.put("app/colour", "green");
    await rendered().toBe("green b.example:2 on 1");
  });

  test("Traefik routes to a new instance, and stops when its check fails", async () => {
    const [hexad, files, program] = [await server(), scratch(), await needProgram(traefikProgram())];
    const api = Api.of(hexad);
    const reader = await api.user(rule("service_prefix", "", "read") + rule("node_prefix", "", "read"));
    const address = `127.0.0.1:${await freePort()}`;
    const flags = [
      ...[
        "--global.checknewversion=false",
        "--global.sendanonymoususage=false",
        `--entrypoints.web.address=${address}`,
      ],
      ...[
        `endpoint.address=${new URL(api.url).host}`,
        `endpoint.token=${reader.token}`,
        "exposedbydefault=false",
        "refreshinterval=1s",
      ].map((flag) => `--providers.consulcatalog.${flag}`),
    ];
    started(new Child(program.path, flags, { cwd: files.path, env: environment(files) }), "SIGKILL");
    const routed = () =>
      expect.poll(() => request(`http://${address}`, "/shop").then(({ status, text }) => `${status} ${text}`, String), {
        timeout: 60_000,
      });
    await routed().toMatch(/^404/);

    const health = { status: 200 };
    const backend = createServer(({ url }, response) =>
      response.writeHead(url === "/health" ? health.status : 200).end("shop"),
    );
    onTestFinished(() => backend.close().closeAllConnections());
    await once(backend.listen(0, "127.0.0.1"), "listening");
    const { port: Port } = backend.address();
    const Tags = ["traefik.enable=true", "traefik.http.routers.shop.rule=PathPrefix(`/shop`)"];
    await api.register({
      Name: "shop",
      Port,
      Tags,
      Check: { HTTP: `http://127.0.0.1:${Port}/health`, Interval: "1s" },
    });
    await routed().toBe("200 shop");
    health.status = 500;
    await routed().toMatch(/^404/);
  });

  test("Terraform's provider manages a role, and reads a token's secret", async () => {
    const [api, files] = [Api.of(await server()), scratch()];
    const [tofu, provider] = await Promise.all([tofuProgram(), providerProgram()].map(needProgram));
    files.write(
      "main.tf",
      `terraform {
         required_providers { consul = { source = "registry.terraform.io/hashicorp/consul" } }
       }
       provider "consul" { address = "${api.url}" }
       variable "about" {}
       resource "consul_acl_policy" "app" {
         name  = "tf"
         rules = ${JSON.stringify(rule("key_prefix", "tf/", "write"))}
       }
       resource "consul_acl_role" "app" {
         name        = "tf"
         description = var.about
         policies    = [consul_acl_policy.app.id]
         service_identities { service_name = "tf" }
       }
       resource "consul_acl_token" "app" {
         description = var.about
         roles       = [consul_acl_role.app.name]
       }
       data "consul_acl_token_secret_id" "app" { accessor_id = consul_acl_token.app.id }
       output "secret" {
         value     = data.consul_acl_token_secret_id.app.secret_id
         sensitive = true
       }`,
    );
    const override = `provider_installation {\n dev_overrides { "registry.terraform.io/hashicorp/consul" = "${dirname(provider.path)}" }\n}`;
    const env = {
      ...environment(files),
      CONSUL_HTTP_TOKEN: api.token,
      TF_CLI_CONFIG_FILE: files.write("tofu.tfrc", override),
    };
    const run = (...args) => new Child(tofu.path, args, { cwd: files.path, env }).output();

    for (const about of ["first", "second"]) {
      await run("apply", "-auto-approve", `-var=about=${about}`);
      expect(await api.ok("GET /acl/role/name/tf")).toMatchObject({
        Description: about,
        ServiceIdentities: [{ ServiceName: "tf" }],
      });
    }
    // It fails if a plan finds any drift.
    await run("plan", "-detailed-exitcode", "-var=about=second");
    const user = api.as(await run("output", "-raw", "secret"));
    await user.put("tf/a");
    await run("destroy", "-auto-approve", "-var=about=second");
    expect([await api.status("GET /acl/role/name/tf"), await user.status("PUT /kv/tf/a")]).toEqual([404, 403]);
  });

  test("a ServiceAccount's token from a real API server logs in", async () => {
    const [api, cluster, files, program] = [
      Api.of(await server()),
      await kubernetes(),
      scratch(),
      await consulProgram(),
    ];
    const namespace = `shop-${store.toLowerCase()}`;
    const accounts = `/api/v1/namespaces/${namespace}/serviceaccounts`;
    await cluster.call("POST", "/api/v1/namespaces", { metadata: { name: namespace } });
    async function tokenOf(name, annotations = {}) {
      await cluster.call("POST", accounts, { metadata: { name, annotations } });
      return (await cluster.call("POST", `${accounts}/${name}/token`, { spec: {} })).status.token;
    }
    // The rights that the manual names.
    const [rbac, apiGroup] = ["/apis/rbac.authorization.k8s.io/v1", "rbac.authorization.k8s.io"];
    const metadata = { name: namespace };
    const rules = [
      { apiGroups: ["authentication.k8s.io"], resources: ["tokenreviews"], verbs: ["create"] },
      { apiGroups: [""], resources: ["serviceaccounts"], verbs: ["get"] },
    ];
    await cluster.call("POST", `${rbac}/clusterroles`, { metadata, rules });
    const subjects = [{ kind: "ServiceAccount", name: "reviewer", namespace }];
    await cluster.call("POST", `${rbac}/clusterrolebindings`, {
      metadata,
      subjects,
      roleRef: { apiGroup, kind: "ClusterRole", ...metadata },
    });

    const consul = (token, ...args) =>
      new Child(program.path, args, { cwd: files.path, env: consulEnv(program, api.url, token) }).output();
    const method = [
      `host=${cluster.url}`,
      `ca-cert=@${cluster.certFile}`,
      `service-account-jwt=${await tokenOf("reviewer")}`,
    ];
    await consul(
      api.token,
      "acl",
      "auth-method",
      "create",
      "-name=pods",
      "-type=kubernetes",
      ...method.map((flag) => `-kubernetes-${flag}`),
    );
    const binding = [
      "-bind-type=service",
      "-bind-name=${serviceaccount.name}",
      `-selector=serviceaccount.namespace == "${namespace}"`,
    ];
    await consul(api.token, "acl", "binding-rule", "create", "-method=pods", ...binding);
    async function login(bearerToken) {
      await consul(
        "",
        "login",
        "-method=pods",
        `-bearer-token-file=${files.write("jwt", bearerToken)}`,
        "-token-sink-file=sink",
      );
      return api.as(readFileSync(files.join("sink"), "utf8"));
    }

    const cart = await tokenOf("cart");
    // The API server learns of the new binding a moment later.
    const pod = await eventually(() => login(cart).catch(() => undefined));
    await pod.register({ Name: "cart" });
    expect(await pod.status("PUT /agent/service/register", { Name: "till" })).toBe(403);
    await (
      await login(await tokenOf("other", { "consul.hashicorp.com/service-name": "till" }))
    ).register({ Name: "till" });
    await expect(login(`${cart.slice(0, -8)}AAAAAAAA`)).rejects.toThrow("Kubernetes does not accept the token");
    await consul(pod.token, "logout");
    expect(await pod.status("GET /acl/token/self")).toBe(403);
  });

  test("an instance that stays critical for a minute is deregistered", async () => {
    const api = Api.of(await server());
    const startedAt = performance.now();
    await api.register({ Name: "gone", Check: { TTL: "1s", Status: "passing", DeregisterCriticalServiceAfter: "1s" } });
    await expect.poll(() => api.ok("GET /catalog/service/gone"), { timeout: 180_000, interval: 1000 }).toEqual([]);
    expect(performance.now() - startedAt).toBeGreaterThan(60_000);
  });
});
