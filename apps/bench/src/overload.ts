import { setTimeout as sleep } from "node:timers/promises";
import { etcdEnv, eventually, LocalEtcd, LocalRedis, metric, startServe } from "@hexad/testing";
import { startBystander } from "./bystander.ts";
import { CONNECT_MS, type Flood, FLOODED_KEY, FLOODS, LISTED, type Protocol, rpcOf, send } from "./floods.ts";
import { call, createToken, fill, keysUnder } from "./kv-server.ts";
import { peakMegabytes, reportPeakMemory } from "./memory.ts";
import { type Figure, rounded, step } from "./report.ts";

const LIMIT_MIB = 512;
const ORDINARY_SECONDS = 4;

type Store = "redis" | "etcd";

/** Every flood, over both protocols and on both stores. HEXAD_BENCH_FLOODS picks some, as in "etcd grpc listings". */
export async function benchOverload(): Promise<Figure[]> {
  const wanted = new RegExp(process.env.HEXAD_BENCH_FLOODS ?? "");
  const seconds = Number(process.env.HEXAD_BENCH_FLOOD_SECONDS ?? 60);
  const figures: Figure[] = [];
  for (const store of ["redis", "etcd"] as const) {
    for (const protocol of ["rest", "grpc"] as const) {
      for (const flood of FLOODS) {
        if (wanted.test(`${store} ${protocol} ${flood.name}`))
          figures.push(...(await measure(store, protocol, flood, seconds)));
      }
    }
  }
  return figures;
}

async function measure(store: Store, protocol: Protocol, flood: Flood, seconds: number): Promise<Figure[]> {
  const title = `${store} ${protocol} ${flood.name}`;
  step(`a flood of ${flood.what}, over ${protocol} on ${store}`);
  // A minute of large writes is more history than etcd's usual quota holds.
  await using stored =
    store === "redis"
      ? await LocalRedis.start()
      : await LocalEtcd.start({ flags: { "quota-backend-bytes": 8 * 2 ** 30 } });
  const address = stored instanceof LocalRedis ? { HEXAD_REDIS_URL: stored.url } : etcdEnv(stored);
  await using hexad = await startServe(["kv"], {
    ...address,
    HEXAD_MEMORY_LIMIT_MB: String(LIMIT_MIB),
    ...reportPeakMemory,
  });
  const server = { name: "Hexad", url: hexad.url, adminToken: hexad.info.adminToken, child: hexad.child };
  await createToken(server, 'key_prefix "bench/" { policy = "write" } session_prefix "" { policy = "write" }');
  await call(server, "PUT", `/v1/kv/${FLOODED_KEY}`, "v".repeat(flood.valueBytes));
  if (flood.call === "list") await fill(server, keysUnder(LISTED.folder, LISTED.keys));

  const status = protocol === "rest" ? "200" : "ok";
  const series = `hexad_request_duration_seconds_count{service="kv",rpc="${rpcOf(flood).name}",protocol="${protocol}",status="${status}"}`;
  const read = async (name: string) => (await metric(hexad.info.opsUrl, name)) ?? 0;
  async function servedDuring(load: () => Promise<void>): Promise<number> {
    const before = await read(series);
    await load();
    return (await read(series)) - before;
  }

  await send(hexad, flood, protocol, 2);
  const ordinaryRate = async () =>
    (await servedDuring(() => send(hexad, flood, protocol, ORDINARY_SECONDS))) / ORDINARY_SECONDS;
  const rateBefore = await ordinaryRate();
  const stopBystander = await startBystander(hexad, server, protocol);
  const connectSeconds = flood.connections && protocol === "rest" ? CONNECT_MS / 1000 : 0;
  const connections = sleep((seconds + connectSeconds - 1) * 1000).then(() => read("hexad_connections"));
  const served = await servedDuring(() => send(hexad, flood, protocol, seconds + connectSeconds, rateBefore));
  const quiet = await stopBystander();
  // Rates drift, so the capacity is taken on both sides of the flood.
  await eventually(async () => (await read("hexad_requests_queued")) === 0);
  await send(hexad, flood, protocol, 2);
  const capacity = (rateBefore + (await ordinaryRate())) / 2;
  const goodput = (served - quiet.callsOf(rpcOf(flood))) / seconds;
  const shed = await read('hexad_request_errors_total{service="kv",reason="OVERLOADED"}');
  const detail = `${rounded(goodput)}/s of ${rounded(capacity)}/s; ${rounded(shed)} shed; ${rounded(await connections)} connections`;
  const peakMib = (peakMegabytes(await hexad.child.stop()) * 1e6) / 2 ** 20;
  return [
    { what: `${title}: goodput`, value: goodput / capacity, unit: "× capacity", target: { atLeast: 0.7 }, detail },
    { what: "  peak memory", value: peakMib, unit: "MiB", target: { atMost: LIMIT_MIB } },
    { what: "  slowest /healthz", value: quiet.slowestProbeMs, unit: "ms", target: { atMost: 1000 } },
    { what: "  quiet caller, answered", value: 100 * quiet.answered, unit: "%", target: { atLeast: 99 } },
    { what: "  quiet caller, p99", value: quiet.p99Ms, unit: "ms", target: { atMost: 250 } },
    { what: "  locks lost", value: Number(!quiet.keptLock), unit: "", target: { atMost: 0 } },
  ];
}
