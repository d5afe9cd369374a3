import { create } from "@bufbuild/protobuf";
import { timestampFromDate } from "@bufbuild/protobuf/wkt";
import {
  type AnalyzeRequest,
  type AnalyzeResponse,
  AnalyzeResponseSchema,
  Collector,
  type RunLighthouseRequest,
} from "@hexad/contracts/hexad/pagespeed/v1/pagespeed_pb";
import { type Chromium, findChromium, NO_CHROMIUM } from "./browser/chromium.ts";
import { readCertificates, readCredentials } from "./credentials.ts";
import { browserRequired, lighthouseFailed, pageFailed } from "./errors.ts";
import { BrowserUnavailable, Fault } from "./fault.ts";
import { redisPorts } from "./guard/policy.ts";
import { checkedCategories, checkedLocale, checkedStrategy, checkedUrl } from "./requests.ts";
import type { Settings } from "./settings.ts";
import type { LighthouseJob, LighthouseResult, Network, RulesJob, RulesResult } from "./work/jobs.ts";
import { Pool } from "./work/pool.ts";

const ENVELOPE = { captchaResult: "CAPTCHA_NOT_NEEDED", kind: "pagespeedonline#result" };

/** Checks requests and hands them to workers. It loads none of the heavy libraries itself. */
export class Analyser {
  readonly pools: { v4: Pool<RulesJob, RulesResult>; v5: Pool<LighthouseJob, LighthouseResult> };

  private constructor(
    private readonly settings: Settings,
    private readonly network: Network,
  ) {
    const { workers, maxWaiting, idleSeconds } = settings;
    const beside = (name: string) => new URL(name, import.meta.url);
    this.pools = {
      v4: new Pool({ entry: beside("pagespeed-rules.js"), size: workers, maxWaiting, idleMs: idleSeconds * 1000 }),
      v5: new Pool({ entry: beside("pagespeed-lighthouse.js"), size: 1, maxWaiting, idleMs: 0 }),
    };
  }

  static async start(settings: Settings): Promise<Analyser> {
    const { allowPublic, allow = [], redisUrl, credentialsFile, caFile, timeoutSeconds } = settings;
    if (settings.collector === "browser" && !findChromium(settings)) {
      throw new Error(`HEXAD_PAGESPEED_COLLECTOR is browser. ${NO_CHROMIUM}`);
    }
    const ofServices = Object.entries(process.env).filter(([name]) => /^HEXAD_\w+_REDIS_URL$/.test(name));
    const closed = await redisPorts([redisUrl, ...ofServices.map(([, url]) => url)].flatMap((url) => url ?? []));
    return new Analyser(settings, {
      policy: { allowPublic, allow, closed },
      credentials: credentialsFile === undefined ? {} : await readCredentials(credentialsFile),
      ca: caFile === undefined ? undefined : await readCertificates(caFile),
      timeoutMs: timeoutSeconds * 1000,
    });
  }

  get collector(): Collector {
    return this.settings.collector === "browser" ? Collector.BROWSER : Collector.HTTP;
  }

  async analyze(request: AnalyzeRequest, signal: AbortSignal): Promise<AnalyzeResponse> {
    const { rules, screenshot, snapshots, filterThirdPartyResources: firstPartyOnly } = request;
    const { collector, network } = this;
    const [url, strategy] = [checkedUrl(request.url), checkedStrategy(request.strategy)];
    const chromium = collector === Collector.BROWSER ? this.chromium() : undefined;
    if (chromium === undefined && (screenshot || snapshots)) {
      throw browserRequired("Screenshots need a server with HEXAD_PAGESPEED_COLLECTOR=browser.");
    }
    const job = { url, strategy, network, chromium, rules, screenshot, snapshots, firstPartyOnly };
    const result = await this.pools.v4.run(job, signal).catch(reportAs((fault) => pageFailed(url, fault)));
    const report = { ...ENVELOPE, ...result.report, loadingExperience: { initialUrl: url }, $typeName: undefined };
    return create(AnalyzeResponseSchema, { ...result, report, collector });
  }

  async runLighthouse(request: RunLighthouseRequest, signal: AbortSignal) {
    const url = checkedUrl(request.url);
    const job = {
      url,
      strategy: checkedStrategy(request.strategy),
      categories: checkedCategories(request.categories),
      locale: checkedLocale(request.locale),
      chromium: this.chromium(),
      network: { ...this.network, timeoutMs: 2 * this.network.timeoutMs },
    };
    const result = await this.pools.v5.run(job, signal).catch(reportAs((fault) => lighthouseFailed(url, fault)));
    return {
      ...ENVELOPE,
      id: result.finalUrl,
      loadingExperience: { initialUrl: url },
      lighthouseResult: result.json,
      analysisTime: timestampFromDate(new Date(result.fetchTime)),
    };
  }

  drain(): void {
    for (const pool of Object.values(this.pools)) pool.drain();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(Object.values(this.pools).map((pool) => pool.stop()));
  }

  /** Looked for at each run, so that installing it needs no restart. */
  private chromium(): Chromium {
    const found = findChromium(this.settings);
    if (found === undefined) throw browserRequired(NO_CHROMIUM);
    return found;
  }
}

function reportAs(failure: (fault: Fault) => Error) {
  return (error: unknown): never => {
    if (error instanceof BrowserUnavailable) throw browserRequired(error.message);
    throw error instanceof Fault ? failure(error) : error;
  };
}
