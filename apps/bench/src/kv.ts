import type { Environment } from "@hexad/service";
import { LocalConsul, LocalRedis, startServe } from "@hexad/testing";
import { compareChangedListings } from "./kv-changed-listing.ts";
import { call, createToken, fill, keysUnder, KV_HEADERS, type KvServer } from "./kv-server.ts";
import { Watchers } from "./kv-watchers.ts";
import { compareRates, runLoad, type Workload } from "./load.ts";
import { medianOf } from "./median.ts";
import { peakMegabytes, reportPeakMemory, residentBytes } from "./memory.ts";
import { untilRewritten, usedDisk, usedMemory } from "./redis-size.ts";
import { type Figure, rounded, step } from "./report.ts";

const KEYS = keysUnder("keys", 1000);
const MANY_KEYS = 1_000_000;
const BLOCKED = 10_000;
const GROWTH_ROUNDS = { discarded: 1, counted: 3 };
const WOKEN = 1000;
const WAKE_ROUNDS = { discarded: 5, counted: 11 };

/** More listings than a replica remembers, so that going round them reads each afresh. */
const UNCACHED_FOLDERS = 100;

const pathsOf = (keys: string[]) => keys.map((key) => `/v1/kv/${key}`);

export async function benchKv(): Promise<Figure[]> {
  return [...(await benchBlockedQueries()), ...(await benchRates()), ...(await benchGrowth())];
}

/** One replica on a Redis of its own that syncs every write, with the benchmark's token. */
async function startHexad(name = "Hexad", settings: Environment = {}) {
  const redis = await LocalRedis.start({ durable: true });
  const hexad = await startServe(["kv"], { HEXAD_REDIS_URL: redis.url, ...settings });
  const server = { name, url: hexad.url, adminToken: hexad.info.adminToken, child: hexad.child, redis };
  await createToken(server);
  return {
    ...server,
    async [Symbol.asyncDispose]() {
      await hexad[Symbol.asyncDispose]();
      await redis[Symbol.asyncDispose]();
    },
  };
}

/** On servers that have done nothing else, so that their memory grows by what the queries take. */
async function benchBlockedQueries(): Promise<Figure[]> {
  await using hexad = await startHexad("Hexad", reportPeakMemory);
  await using consul = await LocalConsul.start();
  await createToken(consul);
  const bytesEach: number[] = [];
  for (const server of [hexad, consul]) {
    step(`${rounded(BLOCKED)} blocked queries on ${server.name}`);
    await fill(server, KEYS);
    const before = await residentBytes(server.child);
    using watchers = await Watchers.connect(server, KEYS, BLOCKED);
    const wake = await watchers.block(5000);
    bytesEach.push(((await residentBytes(server.child)) - before) / BLOCKED);
    await wake();
  }
  const [ours = NaN, theirs = NaN] = bytesEach;
  return [
    {
      what: `peak memory, ${rounded(BLOCKED)} blocked queries`,
      value: peakMegabytes(await hexad.child.stop()),
      unit: "MB",
      target: { atMost: 400 },
      detail: "the whole process, through their waking",
    },
    {
      what: "memory per watcher",
      value: ours / theirs,
      unit: "× Consul",
      peer: "Consul",
      target: { atMost: 0.4 },
      detail: `${rounded(ours / 1024)} KiB; peer ${rounded(theirs / 1024)} KiB`,
    },
  ];
}

async function benchRates(): Promise<Figure[]> {
  await using hexad = await startHexad();
  await using consul = await LocalConsul.start();
  await createToken(consul);
  const servers = [hexad, consul];
  const usual = { paths: pathsOf(KEYS), headers: KV_HEADERS, connections: 64 };
  const compare = async (what: string, atLeast: number, workload: Partial<Workload>): Promise<Figure> => ({
    ...(await compareRates(what, hexad.url, consul, { ...usual, ...workload })),
    target: { atLeast },
  });

  for (const server of servers) await fill(server, KEYS);
  const figures = [
    await compare("kv GET", 2.2, {}),
    await compare("kv GET, 1 connection", 1, { connections: 1 }),
    await compare("kv PUT of 100 B", 2.8, { putEvery: 1 }),
    await compare("kv PUT, 1 connection", 1.1, { putEvery: 1, connections: 1 }),
    await compare("kv 90% GET, 10% PUT", 1.4, { putEvery: 10 }),
    await compareWaking(hexad, consul),
  ];

  const folders = Array.from({ length: UNCACHED_FOLDERS }, (_, n) => `folder-${n}`);
  const paths = folders.map((folder) => `/v1/kv/bench/${folder}/?recurse`);
  for (const server of servers) {
    await fill(
      server,
      folders.flatMap((folder) => keysUnder(folder, 1000)),
    );
    const entries = (await call(server, "GET", paths[0] ?? "")).json() as unknown[];
    if (entries.length !== 1000) throw new Error(`${server.name} lists ${entries.length} keys`);
  }
  await untilRewritten(hexad.redis.url);
  return [
    ...figures,
    await compare("recurse 1,000 unchanged keys", 6, { paths: paths.slice(0, 1), connections: 8 }),
    await compareChangedListings(hexad, consul, keysUnder(folders[0] ?? "", 1000)),
    await compare("recurse uncached, 1 connection", 0.5, { paths, connections: 1 }),
  ];
}

async function compareWaking(hexad: KvServer, consul: KvServer): Promise<Figure> {
  step(`waking ${rounded(WOKEN)} watchers, beside Consul`);
  using ourWatchers = await Watchers.connect(hexad, KEYS.slice(0, 1), WOKEN);
  using theirWatchers = await Watchers.connect(consul, KEYS.slice(0, 1), WOKEN);
  const sides = [ourWatchers, theirWatchers].map((watchers) => ({ watchers, times: [] as number[] }));
  for (let round = 0; round < WAKE_ROUNDS.discarded + WAKE_ROUNDS.counted; round++) {
    for (const { watchers, times } of sides) times.push(await (await watchers.block(400))());
  }
  const [ours = NaN, theirs = NaN] = sides.map(({ times }) => medianOf(times.slice(WAKE_ROUNDS.discarded)));
  const detail = `${rounded(ours)} ms; peer ${rounded(theirs)} ms`;
  return {
    what: `time to wake ${rounded(WOKEN)} watchers`,
    value: ours / theirs,
    unit: "× Consul",
    peer: "Consul",
    target: { atMost: 1 },
    detail,
  };
}

/** With one connection, the time that a request takes is the inverse of the rate. */
async function benchGrowth(): Promise<Figure[]> {
  const settings = { HEXAD_KV_MAX_TXN_OPERATIONS: "1000" };
  await using small = await startHexad("1,000 keys", settings);
  await using large = await startHexad("a million keys", settings);
  step(`writing ${rounded(MANY_KEYS)} keys`);
  const keys = keysUnder("keys", MANY_KEYS);
  await fill(small, KEYS, 1000);
  await fill(large, keys, 1000);
  const figures: Figure[] = [
    { what: "Redis memory per key of 100 B", value: (await usedMemory(large.redis.url)) / MANY_KEYS, unit: "bytes" },
    { what: "Redis disk per key of 100 B", value: (await usedDisk(large.redis.url)) / MANY_KEYS, unit: "bytes" },
  ];

  // Spread over the whole store, and more than a run gets through.
  const spread = Array.from({ length: 100_000 }, (_, n) => keys[(n * 7919) % MANY_KEYS] ?? "");
  for (const [what, putEvery] of [
    ["read", 0],
    ["write", 1],
  ] as const) {
    const title = `cost of a ${what} at a million keys`;
    step(title);
    const sides = [
      { url: large.url, paths: pathsOf(spread), micros: [] as number[] },
      { url: small.url, paths: pathsOf(KEYS), micros: [] as number[] },
    ];
    for (let round = 0; round < GROWTH_ROUNDS.discarded + GROWTH_ROUNDS.counted; round++) {
      for (const { url, paths, micros } of sides) {
        const { rate } = await runLoad(url, { paths, headers: KV_HEADERS, connections: 1, putEvery }, 1);
        micros.push(1e6 / rate);
      }
    }
    const [many = NaN, few = NaN] = sides.map(({ micros }) => medianOf(micros.slice(GROWTH_ROUNDS.discarded)));
    const detail = `${rounded(many)} µs; ${rounded(few)} µs at ${small.name}`;
    figures.push({ what: title, value: many / few, unit: `× ${small.name}`, target: { atMost: 1.5 }, detail });
  }
  return figures;
}
