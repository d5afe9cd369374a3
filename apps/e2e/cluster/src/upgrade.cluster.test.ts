import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { repositoryRoot } from "@hexad/testing";
import { expect, test } from "vitest";
import { Cluster } from "./cluster.ts";
import { startKvLoad } from "./kv-load.ts";
import { CACHE } from "./paths.ts";
import { VERSION } from "./registry.ts";
import { addChips, HASH, LOADED, PAGE, Release } from "./release.ts";

const RELEASED = /^[\da-f]{7}/m.exec(readFileSync(join(repositoryRoot, "proto", "RELEASED"), "utf8"))[0];

const requests = { cpu: "10m" };

/** The operator's values, which the upgrade changes only in the image's tag. */
const valuesOf = (tag, stopped = []) => {
  const values = {
    image: { repository: "registry.example/hexad", tag, pullPolicy: "Always" },
    defaults: { replicas: 1, resources: { requests }, hosts: ["hexad.example"] },
    ingress: { enabled: true, className: "traefik" },
    passwords: { import: { args: ["--partial", "-"] }, jobResources: { requests } },
    pagespeed: { resources: { requests }, allow: [PAGE], public: false },
  };
  for (const name of stopped) values[name] = { ...values[name], replicas: 0 };
  return values;
};

test(`a release of ${RELEASED} upgrades under load, behind an Ingress, and loses nothing`, async () => {
  await using cluster = await Cluster.start();
  await addChips(cluster);
  await cluster.addNamespace("hexad");
  // Two at a time, since that chart gives a pod only two minutes to start.
  const order = ["kv", "breach", "flows", "passwords", "tpu", "pagespeed"];
  for (const started of [2, 4, 6]) {
    await cluster.helm("hexad", valuesOf(RELEASED, order.slice(started)), {
      chart: join(CACHE, RELEASED, "docker", "helm"),
    });
    await cluster.untilReady("hexad", 2 + started);
  }

  const release = new Release(cluster, "hexad");
  const paths = ["/api/v3/dataclasses", "/v1/status/leader", "/v2/Flows", "/v2/projects", "/pagespeedonline"];
  await release.untilRouted(...paths);
  await cluster.kubectl("hexad", "create", "job", "import", "--from=cronjob/hexad-passwords-import");
  await cluster.kubectl("hexad", "wait", "--for=jsonpath={.status.ready}=1", "job/import", "--timeout=10m");
  await cluster.spawn("hexad", "attach", "--stdin", "job/import").output(gzipSync(`${HASH.prefix}${HASH.line}\n`));
  await cluster.logOf("hexad", "import");
  const keys = await release.loadData();
  const [tpuKey, pagespeedKey] = [
    await release.createKey("tpu", "--project", "p"),
    await release.createKey("pagespeed"),
  ];
  const nodes = "/v2/projects/p/locations/cluster-a/nodes";
  const headers = { authorization: `Bearer ${tpuKey.secret}`, "content-type": "application/json" };
  const body = JSON.stringify({ acceleratorType: "v6e-1", runtimeVersion: "default" });
  await release.rest(`${nodes}?nodeId=trainer`, { method: "POST", headers, body });
  const stateOfNode = async () => (await release.rest(`${nodes}/trainer`, { headers })).json().state;
  await cluster.poll(async () => (await stateOfNode()) === "READY");

  const idsOf = async (namespace, ...names) =>
    (await cluster.get(namespace, "pods", ...names)).items.map(({ metadata }) => metadata.uid);
  const lasting = async () => [
    await idsOf("hexad-workers"),
    await idsOf("hexad", "hexad-redis-kv-0", "hexad-redis-shared-0"),
  ];
  const before = await lasting();
  const load = await startKvLoad(release, "upgrade", 60);
  try {
    await load.progress(20);
    await cluster.helm("hexad", valuesOf(VERSION));
    await cluster.untilReady("hexad", 8);
    await load.progress(20);
  } finally {
    expect(await load.stop()).toMatchObject({ lost: [], stolen: 0, keptLock: true });
  }

  await release.untilRouted(...paths, "/range/00000");
  expect(await release.readData(keys)).toEqual(LOADED);
  expect((await release.rest(`/range/${HASH.prefix}`)).text).toBe(HASH.line);
  expect([await stateOfNode(), await lasting()]).toEqual(["READY", before]);
  const scored = await release.rest(`/pagespeedonline/v4/runPagespeed?url=http://${PAGE}/&key=${pagespeedKey.secret}`);
  expect(scored.json().title).toBe("Inside");
  // Only today's kv has a catalogue.
  expect((await release.kv("GET", "catalog/services")).status).toBe(200);
});
