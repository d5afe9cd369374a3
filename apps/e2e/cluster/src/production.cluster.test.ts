import { shared } from "@hexad/testing/vitest";
import { expect, test } from "vitest";
import { GATEWAY } from "./add-ons.ts";
import { startKvLoad } from "./kv-load.ts";
import { IN_GUEST, installProduction, S3_KEYS, SMALL } from "./production.ts";
import { basic, HASH, LOADED, PAGE, Release } from "./release.ts";

const fixture = shared(installProduction);

const BESIDES_KV_AND_TPU = ["passwords", "breach", "flows", "pagespeed", "console"];

let loading;
const keysOf = (release) => (loading ??= release.loadData());

test("one install with values-production.yaml starts every pod, each service from its own image", async () => {
  const { cluster } = await fixture();
  const { items } = await cluster.get("hexad", "pods");
  const images = new Set(items.map(({ spec }) => spec.containers[0].image.replace(/.*\/|:.*/g, "")));
  expect([...images].sort()).toEqual([
    "etcd",
    "hexad",
    ...["breach", "flows", "kv", "pagespeed", "passwords", "tpu"].map((name) => `hexad-${name}`),
  ]);
  expect(
    items.filter(({ status }) => status.containerStatuses[0].restartCount > 0).map(({ metadata }) => metadata.name),
  ).toEqual([]);
});

test("passwords, breach, kv and flows answer over REST through the Gateway, and over gRPC from another pod", async () => {
  const { release } = await fixture();
  const keys = await keysOf(release);
  expect(await release.readData(keys)).toEqual(LOADED);
  expect((await release.rest(`/range/${HASH.prefix}`)).text).toBe(HASH.line);
  expect((await release.kv("PUT", "kv/colour", "green")).text.trim()).toBe("true");

  const { range } = await release.grpc("passwords", "hexad.passwords.v1.PasswordsService/GetRange", {
    prefix: HASH.prefix,
  });
  expect(range.entries.map(({ suffix, count }) => `${suffix}:${count}`)).toEqual([HASH.line]);
  const search = ["hexad.breach.v1.BreachService/SearchAccount", { account: "a@example.com" }];
  expect(await release.grpc("breach", ...search, `hibp-api-key: ${keys.breach.secret}`)).toEqual({
    breaches: [{ name: "Shop" }],
  });
  const { entries } = await release.grpc("kv", "hexad.kv.v1.KvService/Read", { key: "colour" });
  expect(atob(entries[0].value)).toBe("green");
  const { flows } = await release.grpc(
    "flows",
    "hexad.flows.v1.FlowsService/ListFlows",
    {},
    `authorization: ${basic(keys.flows)}`,
  );
  expect(flows.map(({ latest }) => latest.friendlyName)).toEqual(["Flow"]);
});

test("pagespeed scores a page in the cluster, both ways", async () => {
  const { release } = await fixture();
  const { secret } = await release.createKey("pagespeed");
  const url = `http://${PAGE}/`;
  expect((await release.rest(`/pagespeedonline/v4/runPagespeed?url=${url}&key=${secret}`)).json().title).toBe("Inside");
  const answer = await release.grpc(
    "pagespeed",
    "hexad.pagespeed.v1.PagespeedService/Analyze",
    { url },
    `authorization: Bearer ${secret}`,
  );
  expect(JSON.stringify(answer)).toContain('"title":"Inside"');
});

test("tpu answers both ways, and runs a job in a pod with shared memory, a home and exec", async () => {
  const { cluster, release, stop } = await fixture();
  await stop(BESIDES_KV_AND_TPU, 6);
  const { secret } = await release.createKey("tpu", "--project", "p");
  const authorization = `Bearer ${secret}`;
  const script =
    'echo "$(id -u):$(id -g)"; df -m --output=size /dev/shm | tail -n 1; touch ~/written && echo hello >/dev/shm/note; until [ -e ~/done ]; do sleep 2; done';
  const scope = ["--project", "p"];
  const tpu = (...args) => release.run("tpu", ["tpu", ...args]);
  await tpu("run", "--type", "v6e-1", ...scope, "--name", "job", "--detach", "--", "sh", "-c", script);
  await cluster.untilReady("hexad-workers", 1);

  const parent = "projects/p/locations/cluster-a";
  expect((await release.rest(`/v2/${parent}/acceleratorTypes`, { headers: { authorization } })).json()).toMatchObject({
    acceleratorTypes: [{ type: "v6e-1" }],
  });
  expect(
    await release.grpc(
      "tpu",
      "google.cloud.tpu.v2.Tpu/ListAcceleratorTypes",
      { parent },
      `authorization: ${authorization}`,
    ),
  ).toMatchObject({ acceleratorTypes: [{ type: "v6e-1" }] });

  expect(
    await tpu(
      "exec",
      "job",
      ...scope,
      "--",
      "sh",
      "-c",
      "cat /dev/shm/note; (sleep 10; touch ~/done) >/dev/null 2>&1 &",
    ),
  ).toBe("hello\n");
  await cluster.untilReady("hexad-workers", 0);
  expect((await tpu("logs", "job", ...scope)).match(/^ *[\d:]+$/gm).map((line) => line.trim())).toEqual([
    "1000:1000",
    "256",
  ]);
  expect(JSON.parse(await tpu("jobs", ...scope, "--json"))).toMatchObject([{ state: "SUCCEEDED", exitCode: 0 }]);
  const { stdout } = await release.exec("tpu", "doctor", "tpu").run();
  expect(stdout.match(/^problem.*/gm), stdout).toBeNull();
});

const etcdctl = (cluster, member, ...args) =>
  cluster.kubectl(
    "hexad",
    "exec",
    `hexad-etcd-${member}`,
    "--",
    "etcdctl",
    "--command-timeout=60s",
    "--dial-timeout=60s",
    ...args,
  );

async function membersOf(cluster) {
  const rows = (await etcdctl(cluster, 0, "endpoint", "status")).trim().split("\n");
  return rows
    .map((row) => row.split(", "))
    .map(([url, id, , , isLeader]) => ({
      number: Number(/etcd-(\d)/.exec(url)[1]),
      id,
      isLeader: isLeader === "true",
    }));
}

test("killing etcd's leader under load, and then replacing a member and its volume, loses no write and no lock", async () => {
  const { cluster, release, stop } = await fixture();
  await keysOf(release);
  await stop([...BESIDES_KV_AND_TPU, "tpu"], 5);
  const load = await startKvLoad(release, "etcd", 30);
  try {
    await load.progress(20);
    const leader = (await membersOf(cluster)).find(({ isLeader }) => isLeader);
    await cluster.kubectl("hexad", "delete", `pod/hexad-etcd-${leader.number}`, "--grace-period=0", "--force");
    await load.progress(20);
    await cluster.untilReady("hexad", 5);

    // The steps of docs/kubernetes-stores.md.
    const { id } = (await membersOf(cluster)).find(({ number }) => number === 2);
    await cluster.kubectl(
      "hexad",
      "create",
      "configmap",
      "hexad-etcd-rejoin",
      "--from-literal=ETCD_INITIAL_CLUSTER_STATE=existing",
    );
    const works = (...args) => cluster.poll(() => etcdctl(cluster, 0, ...args).catch(() => undefined));
    await works("member", "remove", id);
    await cluster.kubectl("hexad", "delete", "pvc/data-hexad-etcd-2", "pod/hexad-etcd-2");
    await works("member", "add", "hexad-etcd-2", "--peer-urls=https://hexad-etcd-2.hexad-etcd.hexad.svc:2380");
    await cluster.untilReady("hexad", 5);
    await cluster.kubectl("hexad", "delete", "configmap", "hexad-etcd-rejoin");
    expect((await membersOf(cluster)).map((member) => member.id)).not.toContain(id);

    await cluster.kubectl("hexad", "create", "job", "defrag", "--from=cronjob/hexad-etcd-defrag");
    expect((await cluster.logOf("hexad", "defrag")).match(/Finished defragmenting/g)).toHaveLength(3);
    await load.progress(20);
  } finally {
    expect(await load.stop()).toMatchObject({ lost: [], stolen: 0, keptLock: true });
  }
});

test("a changed Secret takes effect without a restart, and kv's store cannot be changed by a slip", async () => {
  const { cluster, release, upgrade } = await fixture();
  const old = await release.adminToken("kv");
  const pods = () =>
    cluster.kubectl("hexad", "get", "pods", "--selector=app.kubernetes.io/component=kv", "--output=name");
  const before = await pods();
  await cluster.kubectl(
    "hexad",
    "patch",
    "secret/hexad-kv",
    "--patch",
    JSON.stringify({ stringData: { "admin-token": "rotated" } }),
  );
  const statusFor = async (token) =>
    (await release.rest("/v1/kv/colour", { headers: { "x-consul-token": token } })).status;
  const onBothReplicas = async (token) => [await statusFor(token), await statusFor(token)];
  await cluster.poll(async () => (await onBothReplicas("rotated")).every((status) => status !== 403));
  release.tokens.kv = "rotated";
  expect([await onBothReplicas(old), await pods()]).toEqual([[403, 403], before]);
  await expect(upgrade({ kv: { store: "redis" } })).rejects.toThrow("kv's data is in the chart's etcd");
});

test("a scheduled backup restores into a new namespace, whose own Redis has TLS", async () => {
  const { cluster, release, values, upgrade, identity } = await fixture();
  const keys = await keysOf(release);
  await release.kv("PUT", "kv/backed-up", "yes");
  await upgrade({ backup: { ...values.backup, schedule: "* * * * *" } });
  const job = await cluster.poll(
    async () => /hexad-backup-\d+/.exec(await cluster.kubectl("hexad", "get", "jobs"))?.[0],
  );
  await upgrade();
  expect(await cluster.logOf("hexad", job)).toMatch(/Saved and checked s3:\/\/corpus\/backups\/hexad-.*\.backup\.age/);
  // The guest has no processor to spare.
  await cluster.kubectl("hexad", "delete", "deployments,statefulsets,cronjobs", "--all");

  await cluster.addNamespace("restored", { s3: S3_KEYS });
  const install = (replicas) =>
    cluster.helm("restored", {
      ...IN_GUEST,
      defaults: { ...SMALL, replicas, hosts: ["restored.example"] },
      gateway: { enabled: true, parentRefs: [GATEWAY] },
      redis: { tls: true },
      toolbox: { enabled: true },
      backup: { target: values.backup.target, s3Secret: "s3" },
      ...Object.fromEntries(["passwords", "tpu", "pagespeed"].map((name) => [name, { enabled: false }])),
    });
  await install(0);
  await cluster.untilReady("restored", 3);
  const restored = new Release(cluster, "restored");
  await restored
    .exec("toolbox", "restore", values.backup.target, "kv", "breach", "flows", "--identity", "-")
    .output(identity);
  await install(1);
  await cluster.untilReady("restored", 6);
  await restored.untilRouted("/api/v3/dataclasses", "/v1/status/leader", "/v2/Flows");
  expect([await restored.readData(keys), (await restored.kv("GET", "kv/backed-up?raw")).text]).toEqual([LOADED, "yes"]);
});
