import { createWriteStream, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { messageOf } from "@hexad/errors";
import { Child, LocalRedis, request, selfSigned, spawnHexad, startServe, TempDir } from "@hexad/testing";
import { prefixText, rangeMaker } from "./generated-hashes.ts";
import { compareRates, runLoad, type Workload } from "./load.ts";
import { medianOf } from "./median.ts";
import { peakMegabytes, reportPeakMemory } from "./memory.ts";
import { startNginx } from "./peers.ts";
import { type Figure, rounded, step } from "./report.ts";

const HASHES = 50_000_000;
const PREFIXES = 1 << 20;
const MEMORY_TARGET = { atMost: 300 };

/** The ranges that are also files for nginx, and that the load goes round. */
const SAMPLE_RANGES = 1000;
/** The size of a range in the full corpus of about 2 billion hashes. */
const FULL_RANGE_LINES = 1900;

const GZIP = { "Accept-Encoding": "gzip" };
const PADDED = { "Add-Padding": "true" };
const CONNECTIONS = 32;

/** One of the ways of serving that are compared with each other, not with a peer. */
interface Variant extends Omit<Workload, "connections"> {
  url: string;
  before?: () => Promise<void>;
}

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
  const store = files.join("data", "passwords");
  const stored = readdirSync(store).map((name) => join(store, name));

  await using smallFiles = new TempDir();
  await writeCorpus(smallFiles, PREFIXES, HASHES / 10);
  const smallSettings = { HEXAD_DATA_DIR: smallFiles.join("data"), HEXAD_REDIS_URL: redisUrl };
  await spawnHexad(["passwords", "import", smallFiles.join("hashes.txt")], smallSettings).output();

  await using hexad = await startServe(["passwords"], settings);
  await using smaller = await startServe(["passwords"], smallSettings);
  await checkBodies([hexad], files, paths);
  step("reading all over the corpus, and one of a tenth its size");
  const everywhere = Array.from({ length: 200_000 }, (_, i) => `/range/${prefixText((i * 104_729) % PREFIXES)}`);
  const [warm = 0, small = 0] = await ratesOf(
    [hexad, smaller].map(({ url }) => ({ url, paths: everywhere })),
    2,
  );
  const cold = await coldFigure({ url: hexad.url, paths: everywhere }, stored, warm);

  return [
    {
      what: "disk per SHA-1 hash",
      value: stored.reduce((sum, path) => sum + statSync(path).size, 0) / HASHES,
      unit: "bytes",
      target: { atMost: 19 },
    },
    { what: "import rate", value: HASHES / seconds / 1e6, unit: "million hashes/s", detail: `${rounded(seconds)} s` },
    { what: "import, peak memory", value: peakMegabytes(await importer.finished), unit: "MB", target: MEMORY_TARGET },
    { what: "serving, peak memory", value: peakMegabytes(await hexad.child.stop()), unit: "MB", target: MEMORY_TARGET },
    {
      what: "cost of a lookup at ten times the hashes",
      value: small / warm,
      unit: "×",
      target: { atMost: 1.5 },
      detail: `${rounded(warm)}/s among ${rounded(HASHES)}; ${rounded(small)}/s among ${rounded(HASHES / 10)}`,
    },
    ...cold,
  ];
}

/**
 * Before each run, GNU dd tells the kernel to drop the files from its page cache. A run asks for no range twice, and
 * for too few to bring much of them back. Caches below the kernel, such as a hypervisor's, stay as they are.
 */
async function coldFigure(variant: Variant, paths: string[], warm: number): Promise<Figure[]> {
  async function isEvicted() {
    for (const path of paths) await new Child("dd", [`if=${path}`, "iflag=nocache", "count=0"]).output();
    return !/[1-9]/.test(await new Child("fincore", ["--noheadings", "--output=PAGES", ...paths]).output());
  }
  async function evict() {
    // The kernel keeps a page that is in use at that moment.
    for (let tries = 1; !(await isEvicted()); tries++) {
      if (tries === 10) throw new Error("their file system keeps them in memory");
      await sleep(200);
    }
  }
  try {
    await evict();
  } catch (error) {
    step(`no cold reads, since the packs cannot be dropped from the page cache: ${messageOf(error)}`);
    return [];
  }
  step("reading it cold");
  const [cold = 0] = await ratesOf([{ ...variant, before: evict }], 1);
  return [shareOf(`range of ${Math.round(HASHES / PREFIXES)} lines, cold from disk`, cold, warm, "cached")];
}

async function fullRanges(redisUrl: string): Promise<Figure[]> {
  await using files = new TempDir();
  const paths = await writeCorpus(files, SAMPLE_RANGES, SAMPLE_RANGES * FULL_RANGE_LINES);
  const settings = { HEXAD_DATA_DIR: files.join("data"), HEXAD_REDIS_URL: redisUrl, ...reportPeakMemory };
  await spawnHexad(["passwords", "import", files.join("hashes.txt"), "--partial"], settings).output();

  const { cert, key } = await selfSigned(files, "bench");
  await using hexad = await startServe(["passwords"], { ...settings, HEXAD_TLS_CERT: cert, HEXAD_TLS_KEY: key });
  await using nginx = await startNginx(files);
  const url = hexad.info.httpUrl;
  await checkBodies([{ url }, { url: hexad.url, ca: readFileSync(cert, "utf8") }, nginx], files, paths);
  const what = `range of ${rounded(FULL_RANGE_LINES)} lines`;
  step(`${what}, over TLS and padded`);
  const variants = [{ url }, { url: hexad.url }, { url, headers: PADDED }, { url, headers: { ...PADDED, ...GZIP } }];
  const [usual = 0, tls = 0, padded = 0, paddedGzip = 0] = await ratesOf(
    variants.map((variant) => ({ ...variant, paths })),
    1,
  );
  const plain = await compareRates(what, url, nginx, { paths, connections: CONNECTIONS });
  const gzip = await compareRates(`${what}, gzip`, url, nginx, { paths, connections: CONNECTIONS, headers: GZIP });
  return [
    { ...plain, target: { atLeast: 0.45 } },
    { ...gzip, target: { atLeast: 10 } },
    shareOf(`${what}, TLS`, tls, usual, "plain"),
    shareOf(`${what}, padded`, padded, usual, "plain"),
    shareOf(`${what}, padded, gzip`, paddedGzip, usual, "plain"),
    {
      what: "serving those, peak memory",
      value: peakMegabytes(await hexad.child.stop()),
      unit: "MB",
      target: { atMost: 250 },
    },
  ];
}

/** The medians of three interleaved runs, after one that warms up. */
async function ratesOf(variants: Variant[], seconds: number): Promise<number[]> {
  const runs = variants.map((variant) => ({ ...variant, rates: [] as number[] }));
  for (let round = 0; round <= 3; round++) {
    for (const { url, paths, headers, before, rates } of runs) {
      await before?.();
      const { rate } = await runLoad(url, { paths, headers, connections: CONNECTIONS }, seconds);
      if (round > 0) rates.push(rate);
    }
  }
  return runs.map(({ rates }) => medianOf(rates));
}

function shareOf(what: string, rate: number, usual: number, usualName: string): Figure {
  const detail = `${rounded(rate)}/s; ${usualName} ${rounded(usual)}/s`;
  return { what, value: rate / usual, unit: `× ${usualName}`, detail };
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

async function checkBodies(servers: { url: string; ca?: string }[], files: TempDir, paths: string[]): Promise<void> {
  for (const path of paths) {
    const expected = readFileSync(files.join("www", path));
    for (const { url, ca } of servers) {
      const bodies = [
        (await request(url, path, { ca })).bytes,
        gunzipSync((await request(url, path, { ca, headers: GZIP })).bytes),
      ];
      if (!bodies.every((body) => body.equals(expected))) throw new Error(`${url}${path} has the wrong body`);
    }
  }
}
