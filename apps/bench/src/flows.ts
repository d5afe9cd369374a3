import { withConnection } from "@hexad/redis";
import { LocalRedis, startServe } from "@hexad/testing";
import { compareCosts, type Workload } from "./load.ts";
import { type Figure, rounded, step } from "./report.ts";

const FEW = 100;
const MANY = 100_000;
const LARGE_DEFINITION_BYTES = 500_000;
const TEST_USER = "%2B15555550100";
const COST_TARGET = { atMost: 1.5 };

type Store = Awaited<ReturnType<typeof startStore>>;

export async function benchFlows(): Promise<Figure[]> {
  await using few = await startStore(FEW, 0);
  await using many = await startStore(MANY, 0);
  await using large = await startStore(FEW, LARGE_DEFINITION_BYTES);
  const growth = `with ${rounded(MANY)} flows`;
  const testUsers = ({ sids }: Store) => ({ paths: sids.map((sid) => `/v2/Flows/${sid}/TestUsers`) });
  const resolve = ({ sids }: Store) => ({
    paths: sids.map((sid) => `/v2/Flows/${sid}/Resolve`),
    form: `Identity=${TEST_USER}`,
  });
  const list = () => ({ paths: ["/v2/Flows"] });
  return [
    await cost(`test users ${growth}`, many, few, testUsers),
    await cost(`Resolve ${growth}`, many, few, resolve),
    await cost(`list page ${growth}`, many, few, list),
    await cost("list page with 500 kB definitions", large, few, list),
    {
      what: "the same, bytes from Redis",
      value: (await large.pageBytes()) / (await few.pageBytes()),
      unit: "× base",
      target: { atMost: 1.01 },
    },
  ];
}

async function cost(
  what: string,
  store: Store,
  base: Store,
  requests: (store: Store) => Pick<Workload, "paths" | "form">,
): Promise<Figure> {
  const workload = (of: Store) => ({ ...requests(of), headers: of.headers, connections: 64 });
  const costs = await compareCosts(what, store.url, { url: base.url, workload: workload(base) }, workload(store));
  return { ...costs, target: COST_TARGET };
}

/** A server and a Redis with one account, whose flows each have two test users. */
async function startStore(flows: number, paddingBytes: number) {
  step(`creating ${rounded(flows)} flows`);
  const redis = await LocalRedis.start();
  const hexad = await startServe(["flows"], { HEXAD_REDIS_URL: redis.url });
  const { id, secret } = (await hexad.json(["keys", "create", "flows", "--rpm", "60000000"])) as {
    id: string;
    secret: string;
  };
  const headers = {
    authorization: `Basic ${btoa(`${id}:${secret}`)}`,
    "content-type": "application/x-www-form-urlencoded",
  };
  async function post(path: string, body: string) {
    const answer = await hexad.request(`/v2/Flows${path}`, { method: "POST", headers, body });
    if (answer.status >= 300) throw new Error(answer.text);
    return answer.json() as { sid: string; test_user?: boolean };
  }

  const Definition = JSON.stringify({ initial_state: "a", states: [{ name: "a", text: "x".repeat(paddingBytes) }] });
  const form = new URLSearchParams({ FriendlyName: "Flow", Status: "draft", Definition }).toString();
  const sids: string[] = [];
  let started = 0;
  async function fill(): Promise<void> {
    while (started++ < flows) {
      const { sid } = await post("", form);
      await post(`/${sid}/TestUsers`, `TestUsers=${TEST_USER}&TestUsers=other`);
      sids.push(sid);
    }
  }
  await Promise.all(Array.from({ length: 32 }, fill));
  if (!(await post(`/${sids[0] ?? ""}/Resolve`, `Identity=${TEST_USER}`)).test_user)
    throw new Error("Resolve is wrong");

  const sentByRedis = async () =>
    Number(/total_net_output_bytes:(\d+)/.exec(await withConnection(redis.url, (client) => client.info("stats")))?.[1]);
  return {
    url: hexad.url,
    headers,
    sids,
    /** What Redis sends for a hundred list pages. */
    async pageBytes() {
      const before = await sentByRedis();
      for (let i = 0; i < 100; i++) await hexad.request("/v2/Flows", { headers });
      return (await sentByRedis()) - before;
    },
    async [Symbol.asyncDispose]() {
      await hexad[Symbol.asyncDispose]();
      await redis[Symbol.asyncDispose]();
    },
  };
}
