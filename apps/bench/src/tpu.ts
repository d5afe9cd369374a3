import { mkdirSync, readFileSync } from "node:fs";
import { eventually, LocalRedis, request, startServe, TempDir } from "@hexad/testing";
import { compareCosts, compareRates } from "./load.ts";
import { medianOf } from "./median.ts";
import { startBareNode } from "./peers.ts";
import { type Figure, rounded, step } from "./report.ts";

const FEW = 1000;
const MANY = 10_000;
const HANDOVERS = 31;
const GROWTH_TARGET = { atMost: 2 };
const PARENT = "/v2/projects/bench/locations/a";

/** Notes when it starts and when it is told to end, by the same clock, in nanoseconds. */
const WORKER = `date +%s%N >"$STAMPS/$TPU_NAME.start"; echo $PPID >"$STAMPS/pid"; trap 'date +%s%N >"$STAMPS/$TPU_NAME.end"; exit' TERM; sleep 600 & wait`;

type Queue = Awaited<ReturnType<typeof startQueue>>;

export async function benchTpu(): Promise<Figure[]> {
  await using few = await startQueue(FEW);
  await using many = await startQueue(MANY);
  const growth = `with ${rounded(MANY)} queued`;
  const cost = async (what: string, paths: (queue: Queue) => string[], connections: number): Promise<Figure> => {
    const workload = (queue: Queue) => ({ paths: paths(queue), headers: queue.headers, connections });
    const base = { url: few.url, workload: workload(few) };
    return { ...(await compareCosts(`${what} ${growth}`, many.url, base, workload(many))), target: GROWTH_TARGET };
  };
  const figures = [
    await cost("get", ({ ids }) => ids.map((id) => `${PARENT}/queuedResources/${id}`), 64),
    await cost("list page of 100", ({ pages }) => pages, 8),
  ];

  await using bare = await startBareNode(
    (await request(many.url, many.pages[1] ?? "", { headers: many.headers })).text,
  );
  const pages = { paths: many.pages, headers: many.headers, connections: 8 };
  figures.push({ ...(await compareRates("tpu list page of 100", many.url, bare, pages)), target: { atLeast: 0.3 } });

  step("handing the chips from one job to the next");
  const delays: [number[], number[]] = [[], []];
  for (let i = 0; i < HANDOVERS; i++) {
    delays[0].push(await few.handOver());
    delays[1].push(await many.handOver());
  }
  const [base = 0, grown = 0] = delays.map(medianOf);
  const detail = `${rounded(grown)} ms; base ${rounded(base)} ms`;
  return [
    ...figures,
    { what: `freed chips to launch ${growth}`, value: grown / base, unit: "× base", target: GROWTH_TARGET, detail },
    {
      what: "the same",
      value: grown,
      unit: "ms",
      target: { atMost: 100 },
      detail: `the slowest took ${rounded(Math.max(...delays[1]))} ms`,
    },
  ];
}

/** A server with a durable Redis, and one pool that has room for one of the jobs in its queue. */
async function startQueue(length: number) {
  step(`queueing ${rounded(length)} jobs`);
  const files = new TempDir();
  const stamps = files.join("stamps");
  mkdirSync(stamps);
  const catalog = {
    locations: { a: {} },
    runtimeVersions: { stamped: { env: { STAMPS: stamps } } },
    pools: { one: { location: "a", types: ["v4-8"], chips: 4, backfill: true, quotas: { bench: { chips: 4 } } } },
  };
  const redis = await LocalRedis.start({ durable: true });
  const hexad = await startServe(["tpu"], {
    HEXAD_REDIS_URL: redis.url,
    HEXAD_TPU_PROCESS_SCRIPTS: "true",
    HEXAD_TPU_CATALOG: files.write("catalog.json", JSON.stringify(catalog)),
  });
  const key = (await hexad.json(["keys", "create", "tpu", "--project", "bench", "--rpm", "60000000"])) as {
    secret: string;
  };
  const headers = { authorization: `Bearer ${key.secret}` };
  async function call(method: string, path: string, body?: object) {
    const answer = await hexad.request(path, { method, headers, body: body && JSON.stringify(body) });
    if (answer.status !== 200) throw new Error(answer.text);
    return answer.json() as { nextPageToken?: string; state?: { state: string } };
  }
  const pathOf = (id: string) => `${PARENT}/queuedResources/${id}`;

  const ids = Array.from({ length }, (_, i) => `r${String(i).padStart(5, "0")}`);
  const job = { acceleratorType: "v4-8", command: ["/bin/sh", "-c", WORKER], maxRunDuration: "3600s" };
  const enqueue = (id: string) => call("POST", `${PARENT}/jobs?jobId=${id}`, job);
  const inTurn = 2 * HANDOVERS;
  for (const id of ids.slice(0, inTurn)) await enqueue(id);
  for (let at = inTurn; at < length; at += 50) await Promise.all(ids.slice(at, at + 50).map(enqueue));

  const pages: string[] = [];
  for (let token: string | undefined = ""; token !== undefined;) {
    const path: string = `${PARENT}/queuedResources?pageToken=${token}`;
    pages.push(path);
    token = (await call("GET", path)).nextPageToken;
  }

  let running = 0;
  const isActive = async (id: string) => (await call("GET", pathOf(id))).state?.state === "ACTIVE";
  const stampMs = (name: string) => Number(readFileSync(`${stamps}/${name}`, "utf8")) / 1e6;
  return {
    url: hexad.url,
    headers,
    ids,
    pages,
    /** The milliseconds from the end of the running worker to the start of the next. */
    async handOver() {
      const [current = "", next = ""] = ids.slice(running, ++running + 1);
      await call("POST", `${PARENT}/jobs/${current}:cancel`);
      await eventually(() => isActive(next));
      return stampMs(`${next}.start`) - stampMs(`${current}.end`);
    },
    async [Symbol.asyncDispose]() {
      await hexad.child.stop();
      // A worker outlives its server.
      process.kill(-Number(readFileSync(`${stamps}/pid`, "utf8")), "SIGKILL");
      for (const part of [hexad, redis, files]) await part[Symbol.asyncDispose]();
    },
  };
}
