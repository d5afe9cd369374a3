import { provideProgram } from "@hexad/programs";
import { Child, TempDir } from "@hexad/testing";
import { cpuClock } from "./cpu.ts";
import { type Figure, rounded, step } from "./report.ts";

const ROUNDS = 3;
const SECONDS = 3;

/** Requests that go round a list of paths. */
export interface Workload {
  paths: string[];
  headers?: Record<string, string>;
  /** A form to POST, in which "{unique}" is different each time. Without one, the requests are GETs. */
  form?: string;
  connections: number;
  /** Every so many requests, one is a PUT of 100 bytes that were never sent before. The rest are GETs. */
  putEvery?: number;
  /** The time that is left for all connections to be made, before the first request. */
  startAfterMs?: number;
}

export interface Result {
  rate: number;
  p99Ms: number;
}

const WRK_SCRIPT = `
local paths, requests, sent, put_every, run = {}, {}, 0, 0, ""
local unique_form
function init(args)
  unique_form = args[4] and args[4]:find("{unique}") and args[4]
  put_every, run = tonumber(args[2]), args[3]
  for path in io.lines(args[1]) do
    paths[#paths + 1] = path
    requests[#requests + 1] = wrk.format(args[4] and "POST", path, nil, args[4])
  end
end
function request()
  sent = sent + 1
  local at = sent % #requests + 1
  if unique_form then return wrk.format("POST", paths[at], nil, (unique_form:gsub("{unique}", run .. sent))) end
  if put_every == 0 or sent % put_every ~= 0 then return requests[at] end
  return wrk.format("PUT", paths[at], nil, string.format("%50s%50d", run, sent))
end
function done(summary, latency)
  local e = summary.errors
  print(string.format("result %f %f %d", summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000,
    e.connect + e.read + e.write + e.status + e.timeout))
end`;

const waitAtFirst = (ms: number, connections: number) => `
local delayed = 0
function delay()
  delayed = delayed + 1
  return delayed <= ${connections} and ${ms} or 0
end`;

/** Runs wrk, and fails on any error or any status of 400 or more. */
export async function runLoad(url: string, workload: Workload, seconds = SECONDS): Promise<Result> {
  const output = await runWrk(url, workload, seconds);
  const [rate = 0, p99Ms = 0, errors] = /^result (.*)$/m.exec(output)?.[1]?.split(" ").map(Number) ?? [];
  if (errors !== 0) throw new Error(`the load on ${url} met errors:\n${output}`);
  return { rate, p99Ms };
}

export async function runWrk(url: string, workload: Workload, seconds: number): Promise<string> {
  const { paths, headers, form, connections, putEvery = 0, startAfterMs } = workload;
  const wrk = await provideProgram(
    {
      names: ["wrk"],
      version: { args: ["--version"], accept: /^wrk /m },
      debian: ["wrk", "libluajit-5.1-2", "libluajit-5.1-common"],
      advice: "Install wrk.",
    },
    step,
  );
  await using files = new TempDir();
  const headerArgs = Object.entries({ "User-Agent": "hexad-bench", ...headers }).flatMap((header) => [
    "-H",
    header.join(": "),
  ]);
  const args = [
    "-t1",
    `-c${connections}`,
    `-d${seconds}s`,
    ...headerArgs,
    "-s",
    files.write("load.lua", WRK_SCRIPT + (startAfterMs ? waitAtFirst(startAfterMs, connections) : "")),
    url,
  ];
  const scriptArgs = [
    files.write("paths", paths.join("\n")),
    String(putEvery),
    String(Date.now()),
    ...(form ? [form] : []),
  ];
  return await new Child(wrk.path, [...args, "--", ...scriptArgs], { env: wrk.env }).output();
}

/** A server, and the load that it gets. */
export interface Side {
  url: string;
  run(seconds: number): Promise<Result>;
}

export function compareRates(
  what: string,
  hexadUrl: string,
  peer: { name: string; url: string; workload?: Workload },
  workload: Workload,
): Promise<Figure> {
  const side = (url: string, load: Workload): Side => ({ url, run: (seconds) => runLoad(url, load, seconds) });
  return compareSides(what, side(hexadUrl, workload), side(peer.url, peer.workload ?? workload), peer.name);
}

/** The cost of a request to one Hexad, as a multiple of its cost to another with less data. */
export async function compareCosts(
  what: string,
  url: string,
  base: { url: string; workload: Workload },
  workload: Workload,
): Promise<Figure> {
  const { value, unit, detail } = await compareRates(what, url, { name: "base", ...base }, workload);
  return { what, value: 1 / value, unit, detail };
}

/** Hexad's rate as a multiple of a peer's: the medians of interleaved runs, after a warm-up. */
export async function compareSides(what: string, hexad: Side, peer: Side, peerName: string): Promise<Figure> {
  step(`${what}, beside ${peerName}`);
  type Measured = Result & { cpuMicros: number };
  const sides = [hexad, peer].map((side) => ({ side, cpu: cpuClock(side.url), results: [] as Measured[] }));
  for (const { side } of sides) await side.run(1);
  for (let round = 0; round < ROUNDS; round++) {
    for (const { side, cpu, results } of sides) {
      const before = cpu();
      const result = await side.run(SECONDS);
      results.push({ ...result, cpuMicros: (cpu() - before) / (result.rate * SECONDS) });
    }
  }
  const medians = sides.map(({ results }) => results.sort((a, b) => a.rate - b.rate)[ROUNDS >> 1]);
  const [ours, theirs] = medians as [Measured, Measured];
  const describe = ({ rate, p99Ms, cpuMicros }: Measured) =>
    `${rounded(rate)}/s, p99 ${rounded(p99Ms)} ms${cpuMicros ? `, ${Math.round(cpuMicros)} µs CPU` : ""}`;
  return {
    what,
    value: ours.rate / theirs.rate,
    unit: `× ${peerName}`,
    peer: peerName,
    detail: `${describe(ours)}; peer ${describe(theirs)}`,
  };
}
