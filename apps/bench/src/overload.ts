import { eventually, type Hexad, LocalRedis, metric, request, startServe } from "@hexad/testing";
import { runH2load } from "./h2load.ts";
import { peakMegabytes, reportPeakMemory } from "./memory.ts";
import { type Figure, rounded, step } from "./report.ts";

const LIMIT_MIB = 512;
const OVERLOAD_FACTOR = 10;
const OVERLOAD_SECONDS = 6;

/** The flood's connections, each with as many calls under way as the server lets it have. */
const CONNECTIONS = 50;

interface Load {
  what: string;
  method: "GET" | "PUT";
  valueBytes: number;
}

const LOADS: Load[] = [
  { what: "reads of 100 B", method: "GET", valueBytes: 100 },
  { what: "reads of 256 KiB", method: "GET", valueBytes: 256 << 10 },
  { what: "writes of 256 KiB", method: "PUT", valueBytes: 256 << 10 },
];

/** The peak memory of a kv replica that is offered ten times what it can serve, and how soon it is itself again. */
export async function benchOverload(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const load of LOADS) figures.push(...(await measure(load)));
  return figures;
}

async function measure(load: Load): Promise<Figure[]> {
  step(`ten times the ${load.what}`);
  await using redis = await LocalRedis.start();
  const settings = { HEXAD_REDIS_URL: redis.url, HEXAD_MEMORY_LIMIT_MB: String(LIMIT_MIB), ...reportPeakMemory };
  await using hexad = await startServe(["kv"], settings);
  const headers = { "x-consul-token": hexad.info.adminToken };
  const value = "v".repeat(load.valueBytes);
  await request(hexad.url, "/v1/kv/key", { method: "PUT", headers, body: value });
  const steady = async () => {
    const { served, refused } = await h2load(hexad, load, 2, ["-c4", "-m8"]);
    if (refused > 0) throw new Error(`${refused} ${load.what} were refused under an ordinary load`);
    return served / 2;
  };

  await steady();
  const capacity = await steady();
  const pace = ["--rps", String((OVERLOAD_FACTOR * capacity) / CONNECTIONS)];
  const flood = await h2load(hexad, load, OVERLOAD_SECONDS, [`-c${CONNECTIONS}`, "-m1000", ...pace]);
  const endedAt = performance.now();
  await eventually(async () => (await request(hexad.url, "/v1/kv/key?raw", { headers })).text === value);
  await eventually(async () => (await metric(hexad.info.opsUrl, "hexad_requests_working")) === 0);
  const recoverySeconds = (performance.now() - endedAt) / 1000;
  const after = await steady();

  const perSecond = (calls: number) => `${rounded(calls / OVERLOAD_SECONDS)}/s`;
  return [
    {
      what: `peak memory at 10 × the ${load.what}`,
      value: (peakMegabytes(await hexad.child.stop()) * 1e6) / 2 ** 20,
      unit: "MiB",
      target: { atMost: LIMIT_MIB },
      detail: `serves ${rounded(capacity)}/s; flow control let through ${perSecond(flood.sent)}, served ${perSecond(flood.served)}, shed ${perSecond(flood.refused)}`,
    },
    {
      what: "time to recover",
      value: recoverySeconds,
      unit: "s",
      target: { atMost: 5 },
      detail: `then serves ${rounded(after)}/s`,
    },
  ];
}

/** Unlike wrk, h2load can send at a set rate without waiting for answers. */
async function h2load(hexad: Hexad, { method, valueBytes }: Load, seconds: number, options: string[]) {
  const body = method === "PUT" ? ["-H", ":method: PUT", "-d", hexad.files.write("body", "v".repeat(valueBytes))] : [];
  const token = ["-H", `x-consul-token: ${hexad.info.adminToken}`];
  const args = [...options, `-D${seconds}`, ...token, ...body, `${hexad.url}/v1/kv/key`];
  const { output, counted } = await runH2load(args);
  if (counted("3xx") + counted("4xx") !== 0) throw new Error(`the load met wrong answers:\n${output}`);
  return { sent: counted("started"), served: counted("2xx"), refused: counted("5xx") };
}
