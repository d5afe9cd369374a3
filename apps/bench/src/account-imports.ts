import { hash } from "node:crypto";
import { createWriteStream, existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { redisServerProgram } from "@hexad/redis";
import { Child, LocalRedis, spawnHexad, startServe, TempDir } from "@hexad/testing";
import { linearity, lookupsDuring, MEMORY_TARGET, timed } from "./import-figures.ts";
import { peakMegabytes, reportPeakMemory } from "./memory.ts";
import { seededBytes } from "./random.ts";
import { type Figure, rounded, step } from "./report.ts";

const ACCOUNTS_PER_CHUNK = 10_000;
/** As many as Hexad aims for when it sizes its buckets. */
const PEER_FIELDS_PER_KEY = 200;
const KNOWN = "known@mail.test";

/** Imports `large` accounts and a tenth as many, each into an empty Redis that syncs every write. */
export async function benchAccountImports(large: number): Promise<Figure[]> {
  const figures: Figure[] = [];
  const runs: { seconds: number }[] = [];
  for (const accounts of [large / 10, large]) {
    await using files = new TempDir();
    step(`generating and importing ${rounded(accounts)} accounts, beside redis-cli --pipe`);
    await writeFile(files.join("accounts.txt"), accounts, (account) => `${account}\n`);
    await writeFile(files.join("commands"), accounts, hsetInto(Math.ceil(Math.log2(accounts / PEER_FIELDS_PER_KEY))));
    const run = await importList(files.join("accounts.txt"), accounts);
    const peerSeconds = await pipeCommands(files.join("commands"), accounts);
    runs.push(run);
    const what = `${rounded(accounts)} accounts`;
    figures.push(
      {
        what: `import of ${what}`,
        value: peerSeconds / run.seconds,
        unit: "× redis-cli --pipe",
        target: { atLeast: 0.5 },
        detail: `${rounded(run.seconds)} s, ${rounded(accounts / run.seconds)}/s; peer ${rounded(peerSeconds)} s`,
      },
      { what: `${what}, the command's peak memory`, value: run.command, unit: "MB", target: MEMORY_TARGET },
      { what: `${what}, the server's peak memory`, value: run.server, unit: "MB", target: MEMORY_TARGET },
      { ...run.lookups, what: `${what}, slowest search meanwhile` },
    );
  }
  return [...figures, linearity("account", runs)];
}

async function importList(path: string, accounts: number) {
  await using redis = await LocalRedis.start({ durable: true });
  await using hexad = await startServe(["breach"], { HEXAD_REDIS_URL: redis.url, ...reportPeakMemory });
  await hexad.json(["breach", "import", "catalog", "-"], '[{"Name":"Old"},{"Name":"New"}]');
  await hexad.json(["breach", "import", "accounts", "Old", "-"], KNOWN);
  const { secret } = (await hexad.json(["keys", "create", "breach", "--rpm", "60000000"])) as { secret: string };
  const search = () => hexad.request(`/api/v3/breachedaccount/${KNOWN}`, { headers: { "hibp-api-key": secret } });

  const importer = spawnHexad(["breach", "import", "accounts", "New", path, "--json"], hexad.settings);
  const importing = timed(() => importer.output());
  const lookups = await lookupsDuring("search", importing, async () => (await search()).text === '[{"Name":"Old"}]');
  const { seconds, result } = await importing;
  if ((JSON.parse(result) as { added: number }).added !== accounts) throw new Error("the import lost accounts");
  const [command, server] = [peakMegabytes(await importer.finished), peakMegabytes(await hexad.child.stop())];
  return { seconds, lookups, command, server };
}

async function pipeCommands(path: string, commands: number): Promise<number> {
  await using redis = await LocalRedis.start({ durable: true });
  const server = await redisServerProgram(step);
  const cli = join(dirname(server.path), server.path.includes("valkey") ? "valkey-cli" : "redis-cli");
  if (!existsSync(cli)) throw new Error(`${cli} is missing; install redis-tools`);
  const args = ["-c", '"$0" -u "$1" --pipe < "$2"', cli, redis.url, path];
  const { seconds, result } = await timed(() => new Child("sh", args, { env: server.env }).output());
  if (!result.includes(`errors: 0, replies: ${commands}`)) throw new Error(`redis-cli failed: ${result}`);
  return seconds;
}

/** The peer gets its commands ready made, with the same fields in keys of the same size. */
function hsetInto(bits: number): (account: string) => string {
  return (account) => {
    const bucket = parseInt(hash("sha1", account).slice(0, 8), 16) >>> (32 - bits);
    const words = ["HSET", `hexad:breach:accounts:${bits}:${bucket.toString(16)}`, account, "A"];
    return `*4\r\n${words.map((word) => `$${word.length}\r\n${word}\r\n`).join("")}`;
  };
}

/** The same distinct addresses of about 25 characters each time. */
async function writeFile(path: string, accounts: number, lineOf: (account: string) => string): Promise<void> {
  const random = seededBytes(3);
  function* text() {
    for (let first = 0; first < accounts; first += ACCOUNTS_PER_CHUNK) {
      const letters = random(4 * ACCOUNTS_PER_CHUNK).toString("hex");
      yield Array.from({ length: Math.min(ACCOUNTS_PER_CHUNK, accounts - first) }, (_, i) => {
        const domain = i % 5 < 2 ? "mail.test" : `d${i.toString(36)}.test`;
        return lineOf(`${letters.slice(8 * i, 8 * i + 8)}.${(first + i).toString(36)}@${domain}`);
      }).join("");
    }
  }
  await pipeline(text, createWriteStream(path, { flush: true }));
}
