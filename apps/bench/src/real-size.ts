import { readdirSync, statSync } from "node:fs";
import { totalmem } from "node:os";
import { pipeline } from "node:stream/promises";
import { eventually, type Hexad, LocalRedis, spawnHexad, startServe } from "@hexad/testing";
import { prefixText, rangeMaker } from "./generated-hashes.ts";
import { MEMORY_TARGET, timed } from "./import-figures.ts";
import { runLoad, type Workload } from "./load.ts";
import { peakMegabytes, reportPeakMemory } from "./memory.ts";
import { usedDisk, usedMemory } from "./redis-size.ts";
import { type Figure, rounded, step } from "./report.ts";

const PREFIXES = 1 << 20;
const RANGE_LINES = 1908;
const HASHES = PREFIXES * RANGE_LINES;
/** Making every range afresh would take three times as long as importing it. */
const DISTINCT_RANGES = 101;

const BREACHES = 20;
const ACCOUNTS_PER_BREACH = 5_000_000;
const PAIRS = BREACHES * ACCOUNTS_PER_BREACH;
const ACCOUNTS = 60_000_000;
const ACCOUNTS_PER_CHUNK = 10_000;

const CHECKED = 1000;
const LOAD_SECONDS = 10;

/** The full corpus, which needs 37 GB of temporary disk. */
export async function benchAllHashes(): Promise<Figure[]> {
  await using redis = await LocalRedis.start();
  await using hexad = await startServe(["passwords"], { HEXAD_REDIS_URL: redis.url, ...reportPeakMemory });
  const makeRange = rangeMaker();
  const ranges = Array.from({ length: DISTINCT_RANGES }, () => makeRange(RANGE_LINES));
  const linesOf = (prefix: number) => ranges[prefix % DISTINCT_RANGES] ?? [];
  function* text() {
    for (let prefix = 0; prefix < PREFIXES; prefix++) {
      const start = prefixText(prefix);
      yield Buffer.from(`${start}${linesOf(prefix).join(`\n${start}`)}\n`, "latin1");
    }
  }
  step(`importing ${rounded(HASHES)} hashes`);
  const { seconds, result } = await timed(() => importFrom(text(), hexad, "passwords", "import", "-"));
  if (result.added !== HASHES) throw new Error("the import lost hashes");
  const store = `${hexad.settings.HEXAD_DATA_DIR}/passwords`;
  const bytes = readdirSync(store).reduce((sum, name) => sum + statSync(`${store}/${name}`).size, 0);

  step("reading all over them");
  const prefixes = Array.from({ length: PREFIXES }, (_, i) => (i * 104_729) % PREFIXES);
  const pathOf = (prefix: number) => `/range/${prefixText(prefix)}`;
  await eventually(async () => (await hexad.request(pathOf(0))).status === 200);
  for (const prefix of prefixes.slice(-CHECKED)) {
    if ((await hexad.request(pathOf(prefix))).text !== linesOf(prefix).join("\r\n"))
      throw new Error(`${pathOf(prefix)} has the wrong body`);
  }
  // The two loads ask for different ranges, so that the first does not warm the second's.
  const [first, second] = [prefixes.slice(0, 300_000).map(pathOf), prefixes.slice(300_000, 600_000).map(pathOf)];
  const headers = { "Add-Padding": "true", "Accept-Encoding": "gzip" };
  return [
    { what: "import", value: seconds, unit: "s" },
    { what: "import, peak memory", value: result.megabytes, unit: "MB", target: MEMORY_TARGET },
    { what: "disk", value: bytes / 1e9, unit: "GB", detail: `${rounded(bytes / totalmem())} × the machine's memory` },
    await rateOf("plain ranges", hexad, { paths: first, connections: 32 }),
    await rateOf("padded and gzipped ranges", hexad, { paths: second, connections: 32, headers }),
    { what: "serving, peak memory", value: peakMegabytes(await hexad.child.stop()), unit: "MB", target: MEMORY_TARGET },
  ];
}

/** Each breach takes the next run of accounts, going round the list, so two in three accounts end up in two. */
export async function benchAllPairs(): Promise<Figure[]> {
  await using redis = await LocalRedis.start({ durable: true });
  await using hexad = await startServe(["breach"], { HEXAD_REDIS_URL: redis.url, ...reportPeakMemory });
  const names = Array.from({ length: BREACHES }, (_, i) => `B${String(i).padStart(2, "0")}`);
  await hexad.json(["breach", "import", "catalog", "-"], JSON.stringify(names.map((Name) => ({ Name }))));
  function* text(breach: number) {
    for (let done = 0; done < ACCOUNTS_PER_BREACH; done += ACCOUNTS_PER_CHUNK) {
      const first = (breach * ACCOUNTS_PER_BREACH + done) % ACCOUNTS;
      yield Array.from({ length: ACCOUNTS_PER_CHUNK }, (_, i) => `${accountOf(first + i)}\n`).join("");
    }
  }
  const { seconds } = await timed(async () => {
    for (const [breach, name] of names.entries()) {
      step(`importing ${rounded(ACCOUNTS_PER_BREACH)} accounts into ${name}`);
      const { added } = await importFrom(text(breach), hexad, "breach", "import", "accounts", name, "-");
      if (added !== ACCOUNTS_PER_BREACH) throw new Error("the import lost accounts");
    }
  });
  const [memory, disk] = [await usedMemory(redis.url), await usedDisk(redis.url)];

  const { secret } = (await hexad.json(["keys", "create", "breach", "--rpm", "60000000"])) as { secret: string };
  const headers = { "hibp-api-key": secret };
  const searched = Array.from({ length: 200_000 }, (_, i) => (i * 15_485_863) % ACCOUNTS);
  const pathOf = (account: number) => `/api/v3/breachedaccount/${accountOf(account)}`;
  for (const account of searched.slice(-CHECKED)) {
    const expected = [account, account + ACCOUNTS].flatMap(
      (pair) => names[Math.floor(pair / ACCOUNTS_PER_BREACH)] ?? [],
    );
    if ((await hexad.request(pathOf(account), { headers })).text !== JSON.stringify(expected.map((Name) => ({ Name }))))
      throw new Error(`${accountOf(account)} has the wrong breaches`);
  }
  return [
    { what: "import", value: seconds, unit: "s" },
    { what: "Redis memory per pair", value: memory / PAIRS, unit: "bytes", target: { atMost: 25 } },
    { what: "Redis disk per pair", value: disk / PAIRS, unit: "bytes" },
    await rateOf("searches", hexad, { paths: searched.map(pathOf), headers, connections: 64 }),
    { what: "server, peak memory", value: peakMegabytes(await hexad.child.stop()), unit: "MB", target: MEMORY_TARGET },
  ];
}

/** 25 characters. Two in five are on one domain, as a large mail provider's are. */
function accountOf(n: number): string {
  const domain = n % 5 < 2 ? "@mail.test" : `@d${(n % 122_000).toString(36)}.test`;
  return n.toString(36).padStart(25 - domain.length, "_") + domain;
}

async function importFrom(text: Iterable<Buffer | string>, hexad: Hexad, ...args: string[]) {
  const importer = spawnHexad([...args, "--json"], hexad.settings);
  await pipeline(text, importer.process.stdin);
  const finished = await importer.finished;
  if (finished.code !== 0) throw new Error(finished.stderr);
  return { added: (JSON.parse(finished.stdout) as { added: number }).added, megabytes: peakMegabytes(finished) };
}

async function rateOf(what: string, { url }: Hexad, workload: Workload): Promise<Figure> {
  const { rate, p99Ms } = await runLoad(url, workload, LOAD_SECONDS);
  return { what, value: rate, unit: "/s", detail: `p99 ${rounded(p99Ms)} ms` };
}
