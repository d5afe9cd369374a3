import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { repositoryRoot } from "@hexad/testing";
import { expect, test, vi } from "vitest";
import { parse } from "yaml";
import { CHART, podOf, render, SERVICES, settingsOf } from "./helm.ts";

// A test may have to fetch Helm.
vi.setConfig({ testTimeout: 240_000 });

const PRODUCTION = [join(CHART, "values-production.yaml")];
const readDoc = (name) => readFileSync(join(repositoryRoot, "docs", name), "utf8");
const example = () => parse(/```yaml\n(# mine\.yaml[^]*?)```/.exec(readDoc("kubernetes.md"))[1]);

test("the production values alone are refused, with all that is missing named at once", async () => {
  const { message } = await render({}, PRODUCTION).catch((error) => error);
  const named = message.match(/(?<=^ {2}- )[\w.]+/gm);
  expect(named).toEqual(
    expect.arrayContaining(["image.repository", "trustedProxies", "oidc.issuer", "backup.target", "passwords.source"]),
  );
  expect(
    named.filter((path) => path.split(".").reduce((values, key) => values?.[key], example()) === undefined),
  ).toEqual([]);
});

test("with the manual's example, nothing rests on one machine, no secret is a variable, and no policy admits everyone", async () => {
  const { all, get, names, ofKind } = await render(example(), PRODUCTION);
  expect([names("StatefulSet"), names("PersistentVolumeClaim")]).toEqual([["etcd"], []]);
  expect(names("PodDisruptionBudget").sort()).toEqual([...SERVICES, "etcd"].sort());
  expect(
    podOf(get("StatefulSet", "hexad-etcd")).affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution,
  ).toHaveLength(1);
  const passwords = podOf(get("Deployment", "hexad-passwords"));
  expect([passwords.affinity, passwords.volumes.find(({ name }) => name === "corpus").ephemeral]).toMatchObject([
    undefined,
    {},
  ]);

  const workloads = [...ofKind("Deployment"), get("CronJob", "hexad-backup")];
  const settings = workloads.flatMap((workload) => Object.entries(settingsOf(workload)));
  expect(settings.filter(([, value]) => typeof value !== "string")).toEqual([]);
  const plain = (name) =>
    name.replace(/_FILE$/, "").replace(/^HEXAD_[A-Z]+_(?=(URL|REDIS_URL|ADMIN_TOKEN)$)(?<!HEXAD_REDIS_)/, "HEXAD_");
  expect(
    settings.filter(([name]) => name.startsWith("HEXAD_") && !readDoc("settings.md").includes(`\`${plain(name)}\``)),
  ).toEqual([]);
  expect(Object.keys(settingsOf(get("CronJob", "hexad-backup"))).join()).not.toContain("ADMIN_TOKEN");

  expect(JSON.stringify(ofKind("NetworkPolicy").map(({ spec }) => spec.ingress))).not.toContain(
    '"namespaceSelector":{}',
  );
  expect(get("NetworkPolicy", "hexad-workers").metadata.namespace).toBe("hexad-workers");
  const components = all
    .filter(({ kind }) => /^(Deployment|StatefulSet|CronJob)$/.test(kind))
    .map(({ metadata }) => metadata.name);
  expect(components.filter((name) => !get("NetworkPolicy", name))).toEqual([]);
});

test("etcd's members and kv get different certificates of one CA, and only the members' name may be a peer", async () => {
  const { get } = await render({ kv: { store: "etcd" } });
  const certificate = (secret, key) => new X509Certificate(atob(get("Secret", secret).data[key]));
  const [ca, member, client] = [
    certificate("hexad-etcd-client", "ca.crt"),
    certificate("hexad-etcd-tls", "tls.crt"),
    certificate("hexad-etcd-client", "tls.crt"),
  ];
  expect([member.verify(ca.publicKey), client.verify(ca.publicKey), member.subject, client.subject]).toEqual([
    true,
    true,
    "CN=hexad-etcd",
    "CN=hexad-etcd-client",
  ]);
  const urls = settingsOf(get("Deployment", "hexad-kv")).HEXAD_KV_ETCD_URLS.split(",");
  expect(urls.map((url) => member.checkHost(new URL(url).hostname) !== undefined)).toEqual([true, true, true]);
  expect(podOf(get("StatefulSet", "hexad-etcd")).containers[0].command).toContain("--peer-cert-allowed-cn=hexad-etcd");
});

test("with an etcd of the operator's, the chart runs none, and kv and the toolbox reach that one", async () => {
  const etcd = {
    urls: ["https://a:2379", "https://b:2379"],
    clientSecret: "mine",
    clientCertificate: false,
    user: "kv",
    passwordSecret: "login",
  };
  const { all, get } = await render({ kv: { store: "etcd" }, toolbox: { enabled: true }, etcd });
  expect(all.filter(({ metadata }) => metadata.name.includes("etcd"))).toEqual([]);
  for (const name of ["hexad-kv", "hexad-toolbox"]) {
    const settings = Object.entries(settingsOf(get("Deployment", name))).filter(([variable]) =>
      variable.includes("ETCD"),
    );
    expect(Object.fromEntries(settings)).toEqual({
      HEXAD_KV_ETCD_URLS: "https://a:2379,https://b:2379",
      HEXAD_KV_ETCD_CA: "/etc/hexad/etcd/ca.crt",
      HEXAD_KV_ETCD_USER: "kv",
      HEXAD_KV_ETCD_PASSWORD: { secretKeyRef: { name: "login", key: "password" } },
    });
    expect(get("NetworkPolicy", name).spec.egress).toContainEqual({ ports: [{ port: 2379 }] });
  }
});

test.each([false, true])(
  "a setting in env takes the place of the chart's, with secretsAsFiles %s",
  async (secretsAsFiles) => {
    const env = { HEXAD_REDIS_URL: "redis://mine", HEXAD_ADMIN_TOKEN_FILE: "/mine" };
    const { get } = await render({ secretsAsFiles, kv: { env } });
    const given = podOf(get("Deployment", "hexad-kv")).containers[0].env.filter(({ name }) =>
      /REDIS_URL|ADMIN_TOKEN/.test(name),
    );
    expect(Object.fromEntries(given.map(({ name, value }) => [name, value]))).toEqual(env);
    expect(given).toHaveLength(2);
  },
);

test("a backup goes to the store that a service's env names", async () => {
  const backup = { schedule: "0 1 * * *", target: "s3://b/p", recipients: ["age1a"] };
  const kv = { env: { HEXAD_KV_ETCD_URLS: "https://mine:2379" } };
  const { get } = await render({ backup, kv, flows: { env: { HEXAD_REDIS_URL: "redis://mine" } } });
  expect(settingsOf(get("CronJob", "hexad-backup"))).toMatchObject({
    ...kv.env,
    HEXAD_FLOWS_REDIS_URL: "redis://mine",
  });
  await expect(render({ backup, flows: { env: { HEXAD_REDIS_PREFIX: "other" } } })).rejects.toThrow(
    "one HEXAD_REDIS_PREFIX",
  );
});

test("probes, routes, Services and Redis take what a cloud or a slow cluster needs", async () => {
  const { get, names } = await render({
    defaults: { hosts: ["a.example"], priorityClassName: "high", probes: { startup: { failureThreshold: 900 } } },
    kv: { serviceAnnotations: { "cloud.example/backend": "b" } },
    gateway: { enabled: true, parentRefs: [{ name: "edge" }], timeouts: false },
    ingress: { enabled: true, nginxAnnotations: false },
    redis: { disruptionBudget: true },
  });
  expect(podOf(get("Deployment", "hexad-kv")).containers[0].startupProbe).toMatchObject({
    failureThreshold: 900,
    periodSeconds: 2,
  });
  expect(get("Service", "hexad-kv").metadata.annotations).toEqual({ "cloud.example/backend": "b" });
  expect([
    get("HTTPRoute", "hexad-kv").spec.rules[0].timeouts,
    get("Ingress", "hexad-kv").metadata.annotations,
  ]).toEqual([undefined, {}]);
  expect([podOf(get("StatefulSet", "hexad-redis-kv")).priorityClassName, names("PodDisruptionBudget")]).toEqual([
    "high",
    expect.arrayContaining(["redis-kv"]),
  ]);
});

test.each([
  [{ backup: { schedule: "0 1 * * *" } }, "backup.recipients"],
  [{ backup: { recipients: ["AGE-SECRET-KEY-1A"] } }, "recipients"],
  [{ passwords: { source: "s3://b/p", mirror: { url: "https://a.example" } } }, "mirror where you export from"],
  [{ etcd: null }, "--reset-then-reuse-values"],
])("the values %j are refused", async (values, message) => {
  await expect(render(values)).rejects.toThrow(message);
});
