import { setTimeout as sleep } from "node:timers/promises";
import { eventually, type Hexad, type LocalRedis, RedisGroup, request, startServe } from "@hexad/testing";
import { type Figure, rounded, step } from "./report.ts";

const WRITERS = 16;
const DETECTION_MS = 2000;
const CUT_OFF_MS = 1000;

interface Failover {
  what: string;
  form: "sentinel" | "cluster";
  /** The primary loses its replica a while before it dies. */
  cutOff?: boolean;
  waitReplicas?: boolean;
}

const FAILOVERS: Failover[] = [
  { what: "Sentinel, primary killed", form: "sentinel" },
  { what: "Cluster, primary killed", form: "cluster" },
  { what: "Sentinel, primary cut off for 1 s first", form: "sentinel", cutOff: true },
  { what: "the same, waiting for a replica", form: "sentinel", cutOff: true, waitReplicas: true },
];

/** How many of kv's acknowledged writes are gone after each kind of failover. */
export async function benchFailovers(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const failover of FAILOVERS) figures.push(await measure(failover));
  return figures;
}

async function measure({ what, form, cutOff, waitReplicas }: Failover): Promise<Figure> {
  step(what);
  await using group = await RedisGroup.start(form, { failoverMs: DETECTION_MS, settings: { appendfsync: "always" } });
  const settings = { HEXAD_REDIS_URL: group.url, HEXAD_KV_WAIT_REPLICAS: waitReplicas ? "1" : "0" };
  await using hexad = await startServe(["kv"], settings);
  const primary = await group.primaryOf("{kv}");

  const acknowledged: string[] = [];
  const stopping = new AbortController();
  const writers = Array.from({ length: WRITERS }, async (_, writer) => {
    for (let n = 0; !stopping.signal.aborted; n++) {
      const key = `log/${writer}/${n}`;
      if ((await kv(hexad, "PUT", key)).status === 200) acknowledged.push(key);
      else await sleep(10);
    }
  });
  let rate: number, outageMs: number;
  try {
    await sleep(1000);
    const warm = acknowledged.length;
    await sleep(1000);
    rate = acknowledged.length - warm;
    if (cutOff) await cutOffReplicas(group, primary);
    await primary.kill();
    const killedAt = performance.now();
    // A read, since the promoted replica has none of its own to confirm a write.
    await eventually(async () => (await kv(hexad, "GET", "log/0/0")).status === 200, 60_000);
    outageMs = performance.now() - killedAt;
  } finally {
    stopping.abort();
    await Promise.all(writers);
  }

  const kept = new Set((await kv(hexad, "GET", "log/?keys")).json() as string[]);
  return {
    what,
    value: acknowledged.filter((key) => !kept.has(key)).length,
    unit: "acknowledged writes lost",
    target: waitReplicas ? { atMost: 0 } : undefined,
    detail: `at ${rounded(rate)} writes/s; no answers for ${rounded(outageMs / 1000)} s`,
  };
}

/** With a wrong password, a replica cannot get its link back. */
async function cutOffReplicas(group: RedisGroup, primary: LocalRedis): Promise<void> {
  for (const replica of group.nodes.filter((node) => node !== primary)) {
    await replica.command("CONFIG", "SET", "masteruser", "nobody", "masterauth", "wrong");
    await replica.command("CLIENT", "KILL", "TYPE", "master");
  }
  await sleep(CUT_OFF_MS);
}

function kv({ url, info }: Hexad, method: string, target: string) {
  const body = method === "PUT" ? "v".repeat(100) : undefined;
  return request(url, `/v1/kv/${target}`, { method, body, headers: { "x-consul-token": info.adminToken } });
}
