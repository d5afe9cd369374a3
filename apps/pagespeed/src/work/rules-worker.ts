// The entry of the process that does v4 runs. scripts/bundle.js builds it apart from the server.
import { BrowserCollector } from "../browser/collector.ts";
import { collectOverHttp } from "../http/collector.ts";
import { Fetcher } from "../load/fetcher.ts";
import { analyse } from "../rules/report.ts";
import type { RulesJob } from "./jobs.ts";
import { serveJobs } from "./serve-jobs.ts";

const browser = new BrowserCollector();

async function collect(job: RulesJob) {
  if (job.chromium) return browser.collect(job, job.chromium);
  using fetcher = new Fetcher(job.network);
  return await collectOverHttp(job, fetcher);
}

serveJobs(async (job: RulesJob) => analyse(await collect(job), job));
