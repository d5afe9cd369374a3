import { createWriteStream, readdirSync, readFileSync, statSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { gunzipSync } from "node:zlib";
import { type Hexad, LocalRedis, request, spawnHexad, startServe, TempDir } from "@hexad/testing";
import { prefixText, rangeMaker } from "./generated-hashes.ts";
import { compareRates, runLoad } from "./load.ts";
import { peakMegabytes, reportPeakMemory } from "./memory.ts";
import { type Peer, startNginx } from "./peers.ts";
import { type Figure, rounded, step } from "./report.ts";

const HASHES = 50_000_000;
const PREFIXES = 1 << 20;
const MEMORY_TARGET = { atMost: 300 };

/** The ranges that are also files for nginx, and that the load goes round. */
const SAMPLE_RANGES = 1000;
/** The size of a range in the full corpus of about 2 billion hashes. */
const FULL_RANGE_LINES = 1900;

const GZIP = { "Accept-Encoding": "gzip" };

export async function benchPasswords(): Promise<Figure[]> {
  await using redis = await LocalRedis.start();
  return [...(await largeCorpus(redis.url)), ...(await fullRanges(redis.url))];
}

async function largeCorpus(redisUrl: string): Promise<Figure[]> {
  await using files = new TempDir();
  step(`generating ${rounded(HASHES)} hashes (2 GB in ${files.path})`);
  const paths = await writeCorpus(files, PREFIXES, HASHES);

  step("importing them");
  const settings = { HEXAD_DATA_DIR: files.join("data"), HEXAD_REDIS_URL: redisUrl, ...reportPeakMemory };
  const startedAt = performance.now();
  const importer = spawnHexad(["passwords", "import", files.join("hashes.txt"), "--json"], settings);
  const { imported } = JSON.parse(await importer.output()) as { imported: { hashes: number }[] };
  const seconds = (performance.now() - startedAt) / 1000;
  if (imported[0]?.hashes !== HASHES) throw new Error("the import lost hashes");
  const stored = readdirSync(files.join("data", "passwords")).map(
    (name) => statSync(files.join("data", "passwords", name)).size,
  );

  await using hexad = await startServe(["passwords"], settings);
  await using nginx = await startNginx(files);
  await checkBodies(hexad, nginx, files, paths);
  const rate = await compareRates(`range of ${Math.round(HASHES / PREFIXES)} lines`, hexad.url, nginx, {
    paths,
    connections: 32,
  });
  step("reading all over the corpus");
  const everywhere = Array.from({ length: 200_000 }, (_, i) => `/range/${prefixText((i * 104_729) % PREFIXES)}`);
  await runLoad(hexad.url, { paths: everywhere, connections: 32 }, 15);

  return [
    {
      what: "disk per SHA-1 hash",
      value: stored.reduce((a, b) => a + b) / HASHES,
      unit: "bytes",
      target: { atMost: 19 },
    },
    { what: "import rate", value: HASHES / seconds / 1e6, unit: "million hashes/s", detail: `${rounded(seconds)} s` },
    { what: "import, peak memory", value: peakMegabytes(await importer.finished), unit: "MB", target: MEMORY_TARGET },
    { what: "serving, peak memory", value: peakMegabytes(await hexad.child.stop()), unit: "MB", target: MEMORY_TARGET },
    rate,
  ];
}

async function fullRanges(redisUrl: string): Promise<Figure[]> {
  await using files = new TempDir();
  const paths = await writeCorpus(files, SAMPLE_RANGES, SAMPLE_RANGES * FULL_RANGE_LINES);
  const settings = { HEXAD_DATA_DIR: files.join("data"), HEXAD_REDIS_URL: redisUrl, ...reportPeakMemory };
  await spawnHexad(["passwords", "import", files.join("hashes.txt"), "--partial"], settings).output();

  await using hexad = await startServe(["passwords"], settings);
  await using nginx = await startNginx(files);
  await checkBodies(hexad, nginx, files, paths);
  const what = `range of ${rounded(FULL_RANGE_LINES)} lines`;
  return [
    await compareRates(what, hexad.url, nginx, { paths, connections: 32 }),
    await compareRates(`${what}, gzip`, hexad.url, nginx, { paths, connections: 32, headers: GZIP }),
    {
      what: "serving those, peak memory",
      value: peakMegabytes(await hexad.child.stop()),
      unit: "MB",
      target: MEMORY_TARGET,
    },
  ];
}

/** Writes hashes.txt, and a sample of its ranges under www/. Returns the sample's paths. */
async function writeCorpus(files: TempDir, prefixes: number, hashes: number): Promise<string[]> {
  const makeRange = rangeMaker();
  const paths: string[] = [];
  function* text() {
    for (let prefix = 0; prefix < prefixes; prefix++) {
      const lines = makeRange(
        Math.floor(((prefix + 1) * hashes) / prefixes) - Math.floor((prefix * hashes) / prefixes),
      );
      const start = prefixText(prefix);
      if (prefix % Math.floor(prefixes / SAMPLE_RANGES) === 0) {
        files.write(`www/range/${start}`, lines.join("\r\n"));
        paths.push(`/range/${start}`);
      }
      yield `${start}${lines.join(`\r\n${start}`)}\r\n`;
    }
  }
  await pipeline(text, createWriteStream(files.join("hashes.txt"), { highWaterMark: 4 << 20, flush: true }));
  return paths;
}

async function checkBodies(hexad: Hexad, nginx: Peer, files: TempDir, paths: string[]): Promise<void> {
  for (const path of paths) {
    const expected = readFileSync(files.join("www", path));
    for (const url of [hexad.url, nginx.url]) {
      const bodies = [
        (await request(url, path)).bytes,
        gunzipSync((await request(url, path, { headers: GZIP })).bytes),
      ];
      if (!bodies.every((body) => body.equals(expected))) throw new Error(`${url}${path} has the wrong body`);
    }
  }
}
