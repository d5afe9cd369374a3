import { type Hexad, LocalRedis, startServe } from "@hexad/testing";
import { medianOf } from "./median.ts";
import { familyMegabytes } from "./memory.ts";
import { disagreements, onAlternateDevices, onBothDevices } from "./pagespeed/agreement.ts";
import { debianManuals, serveSite, type Site } from "./pagespeed/site.ts";
import { type Figure, rounded, step } from "./report.ts";

const AGREEMENT_PAGES = 200;
const TIMED_PAGES = 4;
const REPEATS = 20;
const [EARLY_RUN, LAST_RUN] = [100, 1000];

type Settings = Record<string, string>;

export async function benchPagespeed(): Promise<Figure[]> {
  await using redis = await LocalRedis.start();
  using site = await serveSite(await debianManuals());
  const settings = { ...site.settings, HEXAD_REDIS_URL: redis.url, HEXAD_PAGESPEED_SANDBOX: "false" };
  const pages = await site.manualPages(TIMED_PAGES);
  return [await memoryGrowth(pages, settings), ...(await speed(pages, settings)), await agreement(site, settings)];
}

/** One page of each manual, through REST. Lighthouse runs only its performance category. */
async function speed(pages: string[], settings: Settings): Promise<Figure[]> {
  await using hexad = await startServe(["pagespeed"], settings);
  const coldMs = (await run(hexad, "v4", pages[0] ?? "")).ms;
  let [rulesMs, lighthouseMs, fewestAlike] = [0, 0, REPEATS];
  for (const page of pages) {
    step(`timing ${new URL(page).pathname}`);
    const runs = [];
    for (let i = 0; i < REPEATS; i++) runs.push(await run(hexad, "v4", page));
    const [first] = runs;
    fewestAlike = Math.min(
      fewestAlike,
      runs.filter(({ score }) => score !== undefined && score === first?.score).length,
    );
    rulesMs += medianOf(runs.map(({ ms }) => ms));
    lighthouseMs += (await run(hexad, "v5", page)).ms;
  }
  const detail = `${rounded(rulesMs / pages.length)} ms against ${rounded(lighthouseMs / pages.length)} ms a page; v4 does less`;
  return [
    {
      what: "v4 over http, beside Lighthouse",
      value: lighthouseMs / rulesMs,
      unit: "× as fast",
      target: { atLeast: 50 },
      detail,
    },
    { what: "a first v4 run, which starts a worker", value: coldMs, unit: "ms" },
    {
      what: "runs with the same score",
      value: fewestAlike,
      unit: `of ${REPEATS}`,
      target: { atLeast: REPEATS },
      detail: `the fewest of ${pages.length} pages`,
    },
  ];
}

async function memoryGrowth(pages: string[], settings: Settings): Promise<Figure> {
  step(`${rounded(LAST_RUN)} runs`);
  await using hexad = await startServe(["pagespeed"], settings);
  // Garbage comes and goes, so each figure is the mean over the ten runs up to its own.
  let [early, late] = [0, 0];
  for (let count = 1; count <= LAST_RUN; count++) {
    await run(hexad, "v4", pages[count % pages.length] ?? "");
    if (count > EARLY_RUN - 10 && count <= EARLY_RUN) early += (await familyMegabytes(hexad.child)) / 10;
    if (count > LAST_RUN - 10) late += (await familyMegabytes(hexad.child)) / 10;
  }
  step(`${rounded(early)} MB, then ${rounded(late)} MB`);
  return {
    what: `memory growth from run ${EARLY_RUN} to run ${rounded(LAST_RUN)}`,
    value: 100 * (late / early - 1),
    unit: "%",
    target: { atMost: 10 },
    detail: `${rounded(early)} to ${rounded(late)} MB, the server with its worker`,
  };
}

async function agreement(site: Site, settings: Settings): Promise<Figure> {
  const visits = [...onBothDevices(site.modernPages), ...onAlternateDevices(await site.manualPages(AGREEMENT_PAGES))];
  step(`comparing the collectors on ${visits.length} loads`);
  const found = await disagreements(site, visits, settings);
  for (const line of found) step(line);
  return {
    what: "loads on which http and Chromium agree",
    value: 100 * (1 - found.length / visits.length),
    unit: "%",
    target: { atLeast: 98 },
    detail: `${visits.length - found.length} of ${visits.length}`,
  };
}

async function run(hexad: Hexad, version: string, page: string) {
  const headers = { authorization: `Bearer ${hexad.info.adminToken}` };
  const startedAt = performance.now();
  const answer = await hexad.request(`/pagespeedonline/${version}/runPagespeed?url=${encodeURIComponent(page)}`, {
    headers,
  });
  const ms = performance.now() - startedAt;
  if (answer.status !== 200) throw new Error(answer.text);
  return { ms, score: (answer.json() as { ruleGroups?: { SPEED: { score: number } } }).ruleGroups?.SPEED.score };
}
