import { cpus, totalmem } from "node:os";
import { messageOf } from "@hexad/errors";
import { benchBreach } from "./breach.ts";
import { benchConsole } from "./console.ts";
import { benchFlows } from "./flows.ts";
import { benchImports } from "./imports.ts";
import { benchKv } from "./kv.ts";
import { benchPagespeed } from "./pagespeed.ts";
import { benchPasswords } from "./passwords.ts";
import { misses, printFigures } from "./report.ts";
import { benchResilience } from "./resilience.ts";
import { benchTpu } from "./tpu.ts";
import { benchTransport } from "./transport.ts";

const BENCHMARKS = new Map([
  ["transport", benchTransport],
  ["passwords", benchPasswords],
  ["breach", benchBreach],
  ["imports", benchImports],
  ["flows", benchFlows],
  ["tpu", benchTpu],
  ["kv", benchKv],
  ["resilience", benchResilience],
  ["pagespeed", benchPagespeed],
  ["console", benchConsole],
]);

const wanted = process.argv.slice(2);
if (!wanted.every((name) => BENCHMARKS.has(name))) {
  console.error(`usage: npm run bench [-- ${[...BENCHMARKS.keys()].join(" | ")}]`);
  process.exit(2);
}

console.log(
  `${cpus().length} × ${cpus()[0]?.model ?? "CPU"}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}`,
);
for (const [name, bench] of BENCHMARKS) {
  if (wanted.length > 0 && !wanted.includes(name)) continue;
  try {
    const figures = await bench();
    printFigures(name, figures);
    if (figures.some(misses)) process.exitCode = 1;
  } catch (error) {
    console.error(`${name}: ${messageOf(error)}`);
    process.exitCode = 1;
  }
}
