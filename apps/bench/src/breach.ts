import { Readable } from "node:stream";
import { AdminService } from "@hexad/contracts/hexad/breach/v1/admin_pb";
import { type Hexad, LocalRedis, startServe } from "@hexad/testing";
import { timed } from "./import-figures.ts";
import { compareCosts, compareRates } from "./load.ts";
import { startBareNode } from "./peers.ts";
import { seededBytes } from "./random.ts";
import { usedDisk, usedMemory } from "./redis-size.ts";
import { type Figure, rounded, step } from "./report.ts";

const PAIRS = 1_500_000;
const ACCOUNTS = 875_000;
const ACCOUNT_LENGTH = 25;
const SMALL_DOMAINS = 122_000;
const BREACHES = 200;
const SEARCHED = 8750;
const FIRST_ANSWER = '[{"Name":"B000"},{"Name":"B116"}]';

export async function benchBreach(): Promise<Figure[]> {
  const accounts = generateAccounts();
  await using large = await startStore(accounts, PAIRS);
  await using small = await startStore(accounts.slice(0, ACCOUNTS / 10), PAIRS / 10);
  await using bare = await startBareNode(FIRST_ANSWER);
  const { url, workload, seconds } = large;
  return [
    { what: "Redis memory per pair", value: large.redisBytes / PAIRS, unit: "bytes", target: { atMost: 25 } },
    { what: "Redis disk per pair", value: large.diskBytes / PAIRS, unit: "bytes" },
    {
      what: "import rate",
      value: PAIRS / seconds,
      unit: "pairs/s",
      detail: `${BREACHES} imports in ${rounded(seconds)} s`,
    },
    { ...(await compareRates("breach search", url, bare, workload)), target: { atLeast: 0.8 } },
    {
      ...(await compareCosts("cost of a search at ten times the accounts", url, small, workload)),
      target: { atMost: 1.5 },
    },
  ];
}

/** A server and a Redis that syncs every write, with searches that go all over its accounts. */
async function startStore(accounts: string[], pairs: number) {
  const redis = await LocalRedis.start({ durable: true });
  const hexad = await startServe(["breach"], { HEXAD_REDIS_URL: redis.url });
  step(`importing ${rounded(pairs)} account-breach pairs`);
  const before = await usedMemory(redis.url);
  const { seconds } = await timed(() => importPairs(hexad, accounts, pairs));
  const redisBytes = (await usedMemory(redis.url)) - before;

  const { secret } = (await hexad.json(["keys", "create", "breach", "--rpm", "60000000"])) as { secret: string };
  const headers = { "hibp-api-key": secret };
  const searched = accounts.filter((_, i) => i % (accounts.length / SEARCHED) === 0);
  const paths = searched.map((account) => `/api/v3/breachedaccount/${account}`);
  const { text } = await hexad.request(paths[0] ?? "", { headers });
  if (text !== FIRST_ANSWER) throw new Error(`the first account has the wrong breaches: ${text}`);
  return {
    url: hexad.url,
    workload: { paths, headers, connections: 64 },
    seconds,
    redisBytes,
    diskBytes: await usedDisk(redis.url),
    async [Symbol.asyncDispose]() {
      await hexad[Symbol.asyncDispose]();
      await redis[Symbol.asyncDispose]();
    },
  };
}

/** Two in five are on one domain, as a large mail provider's are. */
function generateAccounts(): string[] {
  const letters = seededBytes(2)(ACCOUNTS * 8).toString("hex");
  return Array.from({ length: ACCOUNTS }, (_, i) => {
    const domain = i % 5 < 2 ? "@mail.test" : `@d${(i % SMALL_DOMAINS).toString(36)}.test`;
    return letters.slice(16 * i, 16 * (i + 1)).slice(0, ACCOUNT_LENGTH - domain.length) + domain;
  });
}

/** Each breach takes the next run of accounts, going round the list, so most accounts end up in two. */
async function importPairs(hexad: Hexad, accounts: string[], pairs: number): Promise<void> {
  const names = Array.from({ length: BREACHES }, (_, i) => `B${String(i).padStart(3, "0")}`);
  await hexad.json(["breach", "import", "catalog", "-"], JSON.stringify(names.map((Name) => ({ Name }))));
  const admin = hexad.admin(AdminService);
  const size = pairs / BREACHES;
  for (const [n, breachName] of names.entries()) {
    const run = Array.from({ length: size }, (_, i) => accounts[(n * size + i) % accounts.length] ?? "");
    await admin.importAccounts(Readable.from([{ breachName, accounts: run, commit: true }]));
  }
  if ((await admin.getStatus({})).accountBreachPairs !== BigInt(pairs)) throw new Error("the import lost pairs");
}
