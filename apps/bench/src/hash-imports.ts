import { createWriteStream, rmSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { Child, eventually, type Hexad, LocalRedis, spawnHexad, startServe, TempDir } from "@hexad/testing";
import { prefixText, rangeMaker } from "./generated-hashes.ts";
import { linearity, lookupsDuring, MEMORY_TARGET, timed } from "./import-figures.ts";
import { peakMegabytes, reportPeakMemory } from "./memory.ts";
import { type Figure, rounded, step } from "./report.ts";

const PREFIXES = 1 << 20;

/** The usual way to read such a file in Node. It stores nothing. */
const READLINE_LOOP = `
  import { createReadStream } from "node:fs";
  import { createInterface } from "node:readline";
  let lines = 0, seen = 0;
  for await (const line of createInterface({ input: createReadStream(process.argv[1]), crlfDelay: Infinity })) {
    const [, , count] = /^([0-9A-F]{40}):(\\d+)$/i.exec(line);
    seen += Number(count);
    lines++;
  }
  console.log(lines, seen);`;

interface Run {
  seconds: number;
  megabytes: number;
}

/** Imports `large` hashes and a tenth as many into the data directory of a running server. */
export async function benchHashImports(large: number, order: "sorted" | "unsorted"): Promise<Figure[]> {
  await using redis = await LocalRedis.start();
  await using hexad = await startServe(["passwords"], { HEXAD_REDIS_URL: redis.url });
  await using files = new TempDir();
  const path = files.join("hashes.txt");
  const figures: Figure[] = [];

  const runs: Run[] = [];
  for (const hashes of [large / 10, large]) {
    step(`generating and importing ${rounded(hashes)} ${order} hashes (in ${files.path})`);
    await writeHashes(path, hashes, order === "sorted");
    const run = await importFile(hexad, path, hashes);
    runs.push(run);
    figures.push({
      what: `${rounded(hashes)} ${order} hashes, peak memory`,
      value: run.megabytes,
      unit: "MB",
      target: MEMORY_TARGET,
      detail: `${rounded(run.seconds)} s, ${rounded(hashes / run.seconds / 1e6)} million/s`,
    });
    if (order === "sorted" && hashes === large) figures.push(await besideReadline(hexad, path, hashes, run));
    if (order === "unsorted" && hashes < large) {
      const answers = async () => /^[\dA-F]{35}:\d+\r\n/.test((await hexad.request("/range/00000")).text);
      // The server takes a moment to notice the first import, and until then answers 503.
      await eventually(answers);
      figures.push(await lookupsDuring("range", importFile(hexad, path, hashes), answers));
    }
    rmSync(path);
  }
  return [...figures, linearity(`${order} hash`, runs)];
}

async function importFile(hexad: Hexad, path: string, hashes: number): Promise<Run> {
  const args = ["passwords", "import", path, "--force", "--partial", "--json"];
  const importer = spawnHexad(args, { ...hexad.settings, ...reportPeakMemory });
  const { seconds, result } = await timed(() => importer.output());
  if ((JSON.parse(result) as { added: number }).added !== hashes) throw new Error("the import lost hashes");
  return { seconds, megabytes: peakMegabytes(await importer.finished) };
}

/** The loop takes over a minute, so it runs once, between two imports. */
async function besideReadline(hexad: Hexad, path: string, hashes: number, before: Run): Promise<Figure> {
  step("the same file, by a readline loop");
  const loop = await timed(() =>
    new Child(process.execPath, ["--input-type=module", "-e", READLINE_LOOP, path]).output(),
  );
  if (parseInt(loop.result) !== hashes) throw new Error("the readline loop lost lines");
  const seconds = (before.seconds + (await importFile(hexad, path, hashes)).seconds) / 2;
  return {
    what: "import of sorted hashes",
    value: loop.seconds / seconds,
    unit: "× readline",
    peer: "readline",
    target: { atLeast: 5 },
    detail: `${rounded(seconds)} s; peer ${rounded(loop.seconds)} s`,
  };
}

/** An unsorted file has the same lines, with the prefixes shuffled among them. */
async function writeHashes(path: string, hashes: number, sorted: boolean): Promise<void> {
  const makeRange = rangeMaker();
  const prefixes = Array.from({ length: PREFIXES }, (_, prefix) => prefixText(prefix));
  function* text() {
    let written = 0;
    for (const [i, prefix] of prefixes.entries()) {
      const lines = makeRange(Math.floor(((i + 1) * hashes) / PREFIXES) - written);
      // An odd step visits every prefix, far from the one before.
      const startOf = (line: number) => (sorted ? prefix : prefixes[((written + line) * 648_391) % PREFIXES]);
      yield lines.map((line, at) => `${startOf(at) ?? ""}${line}\r\n`).join("");
      written += lines.length;
    }
  }
  await pipeline(text, createWriteStream(path, { highWaterMark: 4 << 20, flush: true }));
}
