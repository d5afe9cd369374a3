import { provideProgram } from "@hexad/programs";
import { Child, TempDir } from "@hexad/testing";
import { type Figure, rounded, step } from "./report.ts";

const ROUNDS = 3;
const SECONDS = 3;

/** Requests that go round a list of paths. */
export interface Workload {
  paths: string[];
  headers?: Record<string, string>;
  /** A form to POST. Without one, the requests are GETs. */
  form?: string;
  connections: number;
}

interface Result {
  rate: number;
  p99Ms: number;
}

const WRK_SCRIPT = `
local requests, at = {}, 0
function init(args)
  for path in io.lines(args[1]) do requests[#requests + 1] = wrk.format(args[2] and "POST", path, nil, args[2]) end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
function done(summary, latency)
  local e = summary.errors
  print(string.format("result %f %f %d", summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000,
    e.connect + e.read + e.write + e.status + e.timeout))
end`;

/** Runs wrk, and fails on any error or any status of 400 or more. */
export async function runLoad(
  url: string,
  { paths, headers, form, connections }: Workload,
  seconds = SECONDS,
): Promise<Result> {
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
    files.write("load.lua", WRK_SCRIPT),
    url,
  ];
  const output = await new Child(
    wrk.path,
    [...args, "--", files.write("paths", paths.join("\n")), ...(form ? [form] : [])],
    {
      env: wrk.env,
    },
  ).output();
  const [rate = 0, p99Ms = 0, errors] = /^result (.*)$/m.exec(output)?.[1]?.split(" ").map(Number) ?? [];
  if (errors !== 0) throw new Error(`the load on ${url} met errors:\n${output}`);
  return { rate, p99Ms };
}

/** Hexad's rate as a multiple of a peer's: the medians of interleaved runs, after a warm-up. */
export async function compareRates(
  what: string,
  hexadUrl: string,
  peer: { name: string; url: string; workload?: Workload },
  workload: Workload,
): Promise<Figure> {
  step(`${what}, beside ${peer.name}`);
  const sides = [
    { url: hexadUrl, load: workload, results: [] as Result[] },
    { url: peer.url, load: peer.workload ?? workload, results: [] as Result[] },
  ];
  for (const { url, load } of sides) await runLoad(url, load, 1);
  for (let round = 0; round < ROUNDS; round++) {
    for (const { url, load, results } of sides) results.push(await runLoad(url, load));
  }
  const [ours, theirs] = sides.map(({ results }) => results.sort((a, b) => a.rate - b.rate)[ROUNDS >> 1]) as [
    Result,
    Result,
  ];
  const describe = ({ rate, p99Ms }: Result) => `${rounded(rate)}/s, p99 ${rounded(p99Ms)} ms`;
  return {
    what,
    value: ours.rate / theirs.rate,
    unit: `× ${peer.name}`,
    detail: `${describe(ours)}; peer ${describe(theirs)}`,
  };
}
