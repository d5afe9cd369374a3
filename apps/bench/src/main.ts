import { writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { messageOf } from "@hexad/errors";
import { benchAudit } from "./audit.ts";
import { benchBreach } from "./breach.ts";
import { chartOf } from "./chart.ts";
import { benchConsole } from "./console.ts";
import { benchFailovers } from "./failover.ts";
import { benchFlowRuns } from "./flow-runs.ts";
import { benchFlows } from "./flows.ts";
import { benchImports, benchSortedImport } from "./imports.ts";
import { benchCatalog } from "./kv-catalog.ts";
import { benchEtcdFailover, benchEtcdMemory, benchKvOnEtcd } from "./kv-etcd.ts";
import { benchKv } from "./kv.ts";
import { benchOverload } from "./overload.ts";
import { benchPagespeed } from "./pagespeed.ts";
import { benchPasswordAudit } from "./password-audit.ts";
import { benchPasswords } from "./passwords.ts";
import { benchAllHashes, benchAllPairs } from "./real-size.ts";
import { type Figure, misses, printFigures } from "./report.ts";
import { benchSites } from "./sites.ts";
import { benchSoak } from "./soak.ts";
import { largeCluster } from "./tpu-cluster.ts";
import { simulatedWeeks } from "./tpu-week.ts";
import { benchTpu } from "./tpu.ts";
import { benchTransport } from "./transport.ts";

const BENCHMARKS = new Map([
  ["transport", benchTransport],
  ["passwords", benchPasswords],
  ["password-audit", benchPasswordAudit],
  ["breach", benchBreach],
  ["sorted-import", benchSortedImport],
  ["imports", benchImports],
  ["flows", benchFlows],
  ["flow-runs", benchFlowRuns],
  ["tpu", benchTpu],
  ["tpu-week", () => Promise.resolve(simulatedWeeks())],
  ["tpu-cluster", async () => [await largeCluster()]],
  ["kv", benchKv],
  ["kv-etcd", benchKvOnEtcd],
  ["kv-catalog", benchCatalog],
  ["etcd-failover", benchEtcdFailover],
  ["etcd-memory", benchEtcdMemory],
  ["audit", benchAudit],
  ["resilience", benchFailovers],
  ["overload", benchOverload],
  ["pagespeed", benchPagespeed],
  ["sites", benchSites],
  ["console", benchConsole],
  ["soak", benchSoak],
  ["all-hashes", benchAllHashes],
  ["all-pairs", benchAllPairs],
]);

/** These take long or need much disk, so they run only if they are named. */
const BY_NAME_ONLY = ["soak", "all-hashes", "all-pairs"];

const { sections, runs, chart } = readArguments();
console.log(
  `${cpus().length} × ${cpus()[0]?.model ?? "CPU"}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}`,
);
const measured: Figure[] = [];
for (let run = 0; run < runs; run++) {
  for (const [name, bench] of BENCHMARKS) {
    if (sections.length > 0 ? !sections.includes(name) : BY_NAME_ONLY.includes(name)) continue;
    try {
      const figures = await bench();
      printFigures(name, figures);
      measured.push(...figures);
    } catch (error) {
      console.error(`${name}: ${messageOf(error)}`);
      process.exitCode = 1;
    }
  }
}
if (chart !== undefined) writeFileSync(chart, chartOf(measured));
if (measured.some(misses)) process.exitCode = 1;

function readArguments() {
  try {
    const options = { runs: { type: "string", default: "1" }, chart: { type: "string" } } as const;
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    const unknown = positionals.find((name) => !BENCHMARKS.has(name));
    if (unknown !== undefined) throw new Error(`there is no section "${unknown}"`);
    if (!/^[1-9]\d*$/.test(values.runs)) throw new Error("--runs takes a whole number above 0");
    return { sections: positionals, runs: Number(values.runs), chart: values.chart };
  } catch (error) {
    console.error(messageOf(error));
    console.error(`usage: npm run bench -- [--runs N] [--chart FILE.svg] [${[...BENCHMARKS.keys()].join(" | ")}]…`);
    process.exit(2);
  }
}
