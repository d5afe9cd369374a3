import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CHART } from "@hexad/e2e-chart/helm.ts";
import { awsEnv, startSeaweedFs } from "@hexad/e2e-passwords/seaweedfs.ts";
import { LocalRedis, needProgram, selfSigned, spawnHexad, TempDir } from "@hexad/testing";
import { ageKeygenProgram } from "@hexad/testing/programs";
import { GATEWAY } from "./add-ons.ts";
import { Cluster } from "./cluster.ts";
import { HOST } from "./guest.ts";
import { addChips, HASH, PAGE, Release } from "./release.ts";

const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY } = awsEnv("");
export const S3_KEYS = { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY };

/** What any release in the guest needs: an image that may have changed since the last run, and patient probes. */
export const IN_GUEST = {
  image: { repository: "registry.example/hexad", pullPolicy: "Always" },
  s3: { endpoint: `http://${HOST}:8333` },
};

export const SMALL = {
  replicas: 1,
  resources: { requests: { cpu: "10m" } },
  probes: { readiness: { periodSeconds: 10, timeoutSeconds: 30 }, liveness: { periodSeconds: 60, timeoutSeconds: 60 } },
};

/** All that values-production.yaml leaves to the operator, and what makes it fit on one small node. */
const operatorValues = (recipient) => ({
  ...IN_GUEST,
  defaults: { ...SMALL, hosts: ["hexad.example"], redisUrlSecret: "redis" },
  gateway: { parentRefs: [GATEWAY] },
  trustedProxies: ["10.244.0.1", "10.0.2.15"],
  networkPolicy: { proxies: [{ ipBlock: { cidr: "10.0.2.15/32" } }], monitors: [{ podSelector: {} }] },
  oidc: { issuer: "https://id.example", clientId: "hexad", clientSecret: "oidc", roles: ["sre=admin"] },
  redis: { clientSecret: "redis-tls" },
  // Under emulation a member can be silent for seconds.
  etcd: { spread: false, resources: SMALL.resources, args: ["--heartbeat-interval=500", "--election-timeout=4000"] },
  backup: { target: "s3://corpus/backups", recipients: [recipient], s3Secret: "s3", resources: SMALL.resources },
  passwords: { source: "s3://corpus/passwords", s3Secret: "s3" },
  kv: { replicas: 2 },
  pagespeed: { resources: SMALL.resources, seccompProfile: "chromium.json", allow: [PAGE], public: false },
  tpu: {
    catalog: {
      locations: { "cluster-a": {} },
      runtimeVersions: { default: { image: "registry.example/stand-in:1", pod: { sharedMemory: "256Mi" } } },
      pools: { v6e: { location: "cluster-a", types: ["v6e-1"] } },
    },
  },
});

/** The recommended set-up in a guest, with its Redis and its object store on the host. */
export async function installProduction() {
  const started = [new TempDir()];
  const dispose = async () => {
    for (const one of started.reverse()) await one[Symbol.asyncDispose]();
  };
  try {
    const [files] = started;
    const certificate = await selfSigned(files, "redis");
    const redis = await LocalRedis.start({ tls: certificate, password: "secret", durable: true });
    started.push(redis);
    const s3 = await startSeaweedFs();
    started.push(s3);
    const cluster = await Cluster.start({ 6379: redis.port, 8333: new URL(s3.url).port });
    started.push(cluster);
    await addChips(cluster);

    const env = { HEXAD_REDIS_URL: redis.url, HEXAD_DATA_DIR: files.join("data"), ...awsEnv(s3.url) };
    await spawnHexad(["passwords", "import", "--partial", "-"], env).output(`${HASH.prefix}${HASH.line}\n`);
    await spawnHexad(["passwords", "export", "s3://corpus/passwords"], env).output();

    const pem = "/etc/hexad/redis";
    const url = `rediss://:secret@${HOST}:6379?ca=${pem}/tls.crt&cert=${pem}/tls.crt&key=${pem}/tls.key&servername=redis`;
    await cluster.addNamespace("hexad", {
      redis: { url, "backup-url": url },
      "redis-tls": {
        "tls.crt": readFileSync(certificate.cert, "utf8"),
        "tls.key": readFileSync(certificate.key, "utf8"),
      },
      oidc: { "client-secret": "unused" },
      s3: S3_KEYS,
    });
    const identity = execFileSync((await needProgram(ageKeygenProgram())).path, { encoding: "utf8", stdio: "pipe" });
    const values = operatorValues(/age1\w+/.exec(identity)[0]);
    const upgrade = (changes = {}) =>
      cluster.helm("hexad", { ...values, ...changes }, { files: [join(CHART, "values-production.yaml")] });
    await upgrade();
    // Five services, two of kv, three of etcd and the console.
    await cluster.untilReady("hexad", 11);
    const release = new Release(cluster, "hexad");
    await release.untilRouted(
      "/range/00000",
      "/api/v3/dataclasses",
      "/v1/status/leader",
      "/v2/Flows",
      "/v2/projects",
      "/pagespeedonline",
    );

    /** Under emulation, idle pods take most of the processor. `pods` is how many remain. */
    async function stop(names, pods) {
      for (const name of names) values[name] = { ...values[name], replicas: 0 };
      await upgrade();
      await cluster.untilReady("hexad", pods);
    }
    return { cluster, release, values, upgrade, stop, identity, [Symbol.asyncDispose]: dispose };
  } catch (error) {
    await dispose();
    throw error;
  }
}
