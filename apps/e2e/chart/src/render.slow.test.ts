import { readFileSync } from "node:fs";
import { join } from "node:path";
import { backupAclRule, serviceAclRule } from "@hexad/redis";
import { Child, needProgram, repositoryRoot } from "@hexad/testing";
import { composeProgram } from "@hexad/testing/programs";
import { expect, test, vi } from "vitest";
import { podOf, render, SERVICES, settingsOf } from "./helm.ts";

// A test may have to fetch its program.
vi.setConfig({ testTimeout: 240_000 });

const outside = { defaults: { hosts: ["a.example"] }, ingress: { enabled: true } };

test("every variable that the chart sets is a setting", async () => {
  const everything = { ...outside, grpc: { tlsSecret: "t", clientCertificates: true }, toolbox: { enabled: true } };
  const { ofKind } = await render({ ...everything, console: { enabled: true } });
  const page = readFileSync(join(repositoryRoot, "docs", "settings.md"), "utf8");
  const names = [...ofKind("Deployment"), ...ofKind("CronJob")].flatMap((workload) =>
    Object.keys(settingsOf(workload)),
  );
  const general = (name) => name.replace(/^HEXAD_[A-Z]+_(?=(URL|REDIS_URL|ADMIN_TOKEN)$)(?<!HEXAD_REDIS_)/, "HEXAD_");
  expect(names.filter((name) => name.startsWith("HEXAD_") && !page.includes(`\`${general(name)}\``))).toEqual([]);
});

test("its Redis users have the rules that the suites run with", async () => {
  const config = podOf((await render()).get("StatefulSet", "hexad-redis-shared")).containers[0].command.at(-1);
  expect(config).toContain(`user tpu on >\${PASSWORD_TPU} ${serviceAclRule("hexad:tpu:")}\n`);
  expect(config).toContain(`${backupAclRule("hexad:")}\n`);
  expect(config).not.toContain("user kv");
});

test.each(SERVICES)("%s can run alone, and can be left out", async (name) => {
  const alone = await render(Object.fromEntries(SERVICES.map((other) => [other, { enabled: other === name }])));
  expect([alone.names("Deployment"), alone.names("StatefulSet")]).toEqual([
    [name],
    [name === "kv" ? "redis-kv" : "redis-shared"],
  ]);
  const without = await render({ ...outside, [name]: { enabled: false } });
  expect(without.all.filter(({ metadata }) => metadata.name.includes(name))).toEqual([]);
});

test("with Secrets and a Redis of the operator's, it makes neither", async () => {
  const own = Object.fromEntries(SERVICES.map((name) => [name, { existingSecret: `my-${name}` }]));
  const rendered = await render({ ...own, defaults: { redisUrlSecret: "my-redis" } });
  expect([rendered.names("StatefulSet"), rendered.names("Secret")]).toEqual([[], ["toolbox"]]);
  expect(settingsOf(rendered.get("Deployment", "hexad-kv"))).toMatchObject({
    HEXAD_ADMIN_TOKEN: { secretKeyRef: { name: "my-kv", key: "admin-token" } },
    HEXAD_REDIS_URL: { secretKeyRef: { name: "my-redis", key: "url" } },
  });
});

test("single sign-on reaches the services and the console, and only the console gets the client's secret", async () => {
  const roles = ["sre=admin", "ml=editor:tpu"];
  const oidc = { issuer: "https://id.example/", clientId: "hexad", clientSecret: "my-client", roles };
  const { get } = await render({ oidc, console: { enabled: true } });
  const [kv, page] = ["kv", "console"].map((name) => settingsOf(get("Deployment", `hexad-${name}`)));
  const expected = { HEXAD_OIDC_ISSUER: "https://id.example/", HEXAD_OIDC_ROLES: "sre=admin,ml=editor:tpu" };
  expect([kv, page]).toMatchObject([expected, expected]);
  expect([kv, page].map((settings) => settings.HEXAD_OIDC_CLIENT_SECRET?.secretKeyRef.name)).toEqual([
    undefined,
    "my-client",
  ]);
  expect(get("NetworkPolicy", "hexad-kv").spec.egress).toContainEqual({ ports: [{ port: 443 }] });
  expect(get("Secret", "hexad-breach").data["digest-key"]).toHaveLength(64);
  expect(get("Secret", "hexad-kv").data["encryption-key"]).toHaveLength(64);
});

test("a service's own values win, even false and 0, and stay text", async () => {
  const env = { HEXAD_FLOWS_RPM: 6_000_000, HEXAD_REQUIRE_HTTPS: false, NOTE: '$(HEXAD_ADMIN_TOKEN): "x"' };
  const flows = { replicas: 0, autoscaling: { enabled: false }, hosts: [], env };
  const rendered = await render({
    ...outside,
    defaults: { ...outside.defaults, autoscaling: { enabled: true } },
    flows,
  });
  const deployment = rendered.get("Deployment", "hexad-flows");
  expect([deployment.spec.replicas, rendered.get("Deployment", "hexad-kv").spec.replicas]).toEqual([0, undefined]);
  expect([...rendered.names("HorizontalPodAutoscaler"), ...rendered.names("Ingress")]).not.toContain("flows");
  expect(settingsOf(deployment)).toMatchObject({
    HEXAD_FLOWS_RPM: "6000000",
    HEXAD_REQUIRE_HTTPS: "false",
    NOTE: `$${env.NOTE}`,
  });
});

test("replicas read the corpus, and only the Jobs write it", async () => {
  const { get } = await render({ passwords: { mirror: { url: "https://ranges.example", args: ["--type", "both"] } } });
  const container = (kind, name) => podOf(get(kind, name)).containers[0];
  const readOnly = (...which) => container(...which).volumeMounts.find(({ name }) => name === "corpus").readOnly;
  expect([readOnly("Deployment", "hexad-passwords"), readOnly("CronJob", "hexad-passwords-mirror")]).toEqual([
    true,
    false,
  ]);
  expect(container("CronJob", "hexad-passwords-mirror").args).toEqual([
    "passwords",
    "mirror",
    "https://ranges.example",
    "--type",
    "both",
  ]);
});

test("a Gateway gets the Ingress's paths, with kv's administration only on request", async () => {
  const gateway = { enabled: true, parentRefs: [{ name: "edge", sectionName: "https" }] };
  for (const exposeAdmin of [false, true]) {
    const { get } = await render({ ...outside, gateway, kv: { exposeAdmin } });
    const { rules } = get("HTTPRoute", "hexad-kv").spec;
    const paths = rules.flatMap(({ matches }) => matches.map(({ path }) => path.value));
    expect(paths).toEqual(get("Ingress", "hexad-kv").spec.rules[0].http.paths.map(({ path }) => path));
    expect([paths.includes("/v1/acl"), rules[0].timeouts.request]).toEqual([exposeAdmin, "660s"]);
    // The limits of the Gateway API's first release.
    expect([rules.length <= 16, rules.every(({ matches }) => matches.length <= 8)]).toEqual([true, true]);
  }
});

test("with client certificates, only the proxies reach the plain port, and only its users reach a Redis", async () => {
  const secured = { grpc: { tlsSecret: "t", clientCertificates: true } };
  const plainPeers = ({ get }) =>
    get("NetworkPolicy", "hexad-kv").spec.ingress.find(({ ports }) => ports[0].port === 8080)?.from;
  const rendered = await render({ ...outside, ...secured });
  expect([plainPeers(rendered).length, plainPeers(await render(secured))]).toEqual([1, undefined]);
  const [{ podSelector }] = rendered.get("NetworkPolicy", "hexad-redis-kv").spec.ingress[0].from;
  expect(podSelector.matchExpressions[0].values).toEqual(["toolbox", "kv"]);
});

test("on a host without breach, its searches go to one other service", async () => {
  const gateway = { enabled: true, parentRefs: [{ name: "edge" }] };
  async function searchesGoTo(values) {
    const { ofKind, names } = await render({ ...outside, gateway, ...values });
    expect(names("HTTPRoute")).toEqual(names("Ingress"));
    const rules = ofKind("Ingress").flatMap(({ spec }) => spec.rules);
    const takers = ({ host, http }) =>
      http.paths
        .filter(({ path }) => "/api/v3/breachedaccount/a".startsWith(`${path}/`))
        .map(({ backend }) => `${host} ${backend.service.name}`);
    return rules.flatMap(takers).sort();
  }
  expect(await searchesGoTo({ breach: { enabled: false } })).toEqual(["a.example hexad-flows"]);
  expect(await searchesGoTo({ kv: { hosts: ["a.example", "b.example"] } })).toEqual([
    "a.example hexad-breach",
    "b.example hexad-kv",
  ]);
});

test("the proxy logs no paths, unless it is told to", async () => {
  const name = "nginx.ingress.kubernetes.io/enable-access-log";
  const logs = async (annotations) =>
    (await render({ ...outside, ingress: { enabled: true, annotations } })).get("Ingress", "hexad-breach").metadata
      .annotations[name];
  expect([await logs({}), await logs({ [name]: "true" })]).toEqual(["false", "true"]);
});

test("pods that must share a machine have no budget to stop its drain, and a broken Redis pod is replaced", async () => {
  const [tied, free] = [await render(), await render({ passwords: { volume: { accessMode: "ReadWriteMany" } } })];
  const isTied = ({ get }) => "affinity" in podOf(get("Deployment", "hexad-passwords"));
  expect([isTied(tied), tied.names("PodDisruptionBudget")]).toEqual([true, SERVICES.toSpliced(4, 1)]);
  expect([isTied(free), free.names("PodDisruptionBudget")]).toEqual([false, SERVICES]);
  expect(tied.get("StatefulSet", "hexad-redis-kv").spec.podManagementPolicy).toBe("Parallel");
});

test("only pagespeed's own egress rules take the place of the one for its allow list", async () => {
  const egress = [{ ports: [{ port: 4318 }] }];
  async function reachesInside(defaults, own) {
    const { get } = await render({ defaults, pagespeed: { allow: ["*.corp.example"], public: false, ...own } });
    return JSON.stringify(get("NetworkPolicy", "hexad-pagespeed").spec.egress).includes("0.0.0.0/0");
  }
  expect([await reachesInside({ egress }, {}), await reachesInside({}, { egress })]).toEqual([true, false]);
});

test("pagespeed can have a seccomp profile of its own, and the toolbox a Redis user of its own", async () => {
  const { get } = await render({
    defaults: { redisUrlSecret: "my-redis" },
    pagespeed: { seccompProfile: "chromium.json" },
    toolbox: { enabled: true, redisUrlKey: "backup-url" },
  });
  const profileOf = (name) => podOf(get("Deployment", name)).securityContext.seccompProfile;
  expect([profileOf("hexad-pagespeed"), profileOf("hexad-kv")]).toEqual([
    { type: "Localhost", localhostProfile: "chromium.json" },
    { type: "RuntimeDefault" },
  ]);
  expect(settingsOf(get("Deployment", "hexad-toolbox")).HEXAD_KV_REDIS_URL.secretKeyRef.key).toBe("backup-url");
});

test.each([
  [{ kv: { replica: 3 } }, "replica"],
  [{ oidc: { issuer: "https://id.example" } }, "needs oidc.clientId"],
  [{ ingress: { enabled: true } }, "needs hosts"],
  [{ grpc: { clientCertificates: true } }, "needs grpc.tlsSecret"],
  [{ tpu: { workerNamespace: "hexad" } }, "must differ"],
  [{ defaults: { hosts: ["https://a.example"] } }, "hosts"],
])("the values %j are refused", async (values, message) => {
  await expect(render(values)).rejects.toThrow(message);
});

test("docker-compose accepts the compose file, with each service in a container of its own", async () => {
  const compose = await needProgram(composeProgram());
  const args = ["-f", join(repositoryRoot, "docker", "compose.yaml"), "config", "--format", "json"];
  const { redis, ...services } = JSON.parse(
    await new Child(compose.path, args, { env: compose.env }).output(),
  ).services;
  expect(redis.command).toContain("--appendonly");
  expect(Object.values(services).map(({ command }) => command)).toEqual(SERVICES.map((name) => ["serve", name]));
  expect(Object.values(services).flatMap(({ image }) => image ?? [])).toEqual([]);
});
