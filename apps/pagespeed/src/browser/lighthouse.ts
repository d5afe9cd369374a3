import { messageOf } from "@hexad/errors";
import type { Flags } from "lighthouse";
import type { Browser, Page } from "puppeteer-core";
import { type Credentials, withCredentials } from "../credentials.ts";
import { Fault, tooManyBytes, tooManyResources } from "../fault.ts";
import { Dialler } from "../guard/dialler.ts";
import { collectOverHttp, land } from "../http/collector.ts";
import { Loader } from "../http/loader.ts";
import { MAX_RESOURCES, MAX_RUN_BYTES } from "../limits.ts";
import { DEVICES } from "../load/devices.ts";
import { Fetcher } from "../load/fetcher.ts";
import type { LighthouseJob, LighthouseResult } from "../work/jobs.ts";
import { GuardedBrowser, unlessGone } from "./guarded-browser.ts";

/** Lighthouse's own, so that a page sees no difference whichever of us answers first. */
const PROMPT_ANSWER = "Lighthouse prompt response";

/** Here Chromium uses the network itself, through the guard's proxy, since Lighthouse measures the connections. */
export async function runLighthouse(job: LighthouseJob): Promise<LighthouseResult> {
  const trustedKeys = await tryPage(job);
  const flags = trustedKeys.length === 0 ? [] : [`--ignore-certificate-errors-spki-list=${trustedKeys.join(",")}`];
  // The server kills this process, with its browser, once it has the answer.
  const [guarded, { default: lighthouse, desktopConfig }] = await Promise.all([
    GuardedBrowser.launch(job.chromium, flags),
    // It takes seconds to load, which a refused page does not wait for.
    import("lighthouse"),
  ]);
  using dialler = new Dialler(job.network.policy);
  const { page } = await guarded.openTab(job.url, dialler);
  // Lighthouse accepts dialogs too, but stops before its last commands, which an open one would hold up for good.
  page.on("dialog", (dialog) => unlessGone(dialog.accept(PROMPT_ANSWER)));
  await addCredentials(guarded.browser, job.network.credentials);

  const settings: Flags = {
    onlyCategories: job.categories,
    locale: (job.locale ?? "en-US") as Flags["locale"],
    logLevel: "silent",
  };
  const config = job.strategy === "desktop" ? desktopConfig : undefined;
  const overLimit = await watchLimits(page);
  const run = lighthouse(job.url, settings, config, page).catch((error: unknown) => {
    const { code = "UNKNOWN_ERROR" } = error as { code?: string };
    throw new Fault("CRASHED", messageOf(error), code);
  });
  const result = (await Promise.race([run, overLimit.reached]))?.lhr;
  if (result === undefined) throw new Error("Lighthouse gave no result");
  if (result.runtimeError) throw new Fault("UNREACHABLE", result.runtimeError.message, result.runtimeError.code);
  return {
    finalUrl: result.mainDocumentUrl ?? result.finalDisplayedUrl,
    fetchTime: result.fetchTime,
    json: JSON.stringify(result),
  };
}

/**
 * Loads the page once without a browser, so that a bad one is refused quickly, within the caps and with its cause.
 * Chromium cannot be given a CA, so with one this loads the resources too, and returns the keys that it has verified.
 */
async function tryPage(job: LighthouseJob): Promise<string[]> {
  using fetcher = new Fetcher({ ...job.network, timeoutMs: job.network.timeoutMs / 2 });
  if (job.network.ca === undefined) {
    await land(job.url, new Loader(fetcher, DEVICES[job.strategy]));
    return [];
  }
  await collectOverHttp(job, fetcher);
  return [...fetcher.verifiedKeys];
}

/** Lighthouse's own `extraHeaders` would go to every origin, and into the result. These hold for one hop. */
async function addCredentials(browser: Browser, credentials: Credentials): Promise<void> {
  const patterns = Object.keys(credentials).map((origin) => ({ urlPattern: `${origin}/*` }));
  if (patterns.length === 0) return;
  const session = await browser.target().createCDPSession();
  session.on("Fetch.requestPaused", ({ requestId, request }) => {
    const own = Object.entries(request.headers).map(([name, value]) => [name.toLowerCase(), value] as const);
    const all = withCredentials(Object.fromEntries(own), credentials[new URL(request.url).origin]);
    const headers = Object.entries(all).map(([name, value]) => ({ name, value }));
    unlessGone(session.send("Fetch.continueRequest", { requestId, headers }));
  });
  await session.send("Fetch.enable", { patterns });
}

/** The proxy sees only compressed bytes, and through TLS no requests. Chromium reports no sizes for workers or blobs. */
async function watchLimits(page: Page): Promise<{ reached: Promise<never> }> {
  const session = await page.createCDPSession();
  const mainFrame = (await session.send("Page.getFrameTree")).frameTree.frame.id;
  await session.send("Network.enable", { maxTotalBufferSize: 0 });
  let [requests, bytes] = [0, 0];
  const reached = new Promise<never>((_, reject) => {
    // Lighthouse loads the page again for some audits.
    session.on("Network.requestWillBeSent", ({ request, requestId, loaderId, frameId }) => {
      if (requestId === loaderId && frameId === mainFrame) [requests, bytes] = [0, 0];
      if (request.url.startsWith("http") && ++requests > MAX_RESOURCES) reject(tooManyResources());
    });
    session.on("Network.dataReceived", ({ dataLength }) => {
      bytes += dataLength;
      if (bytes > MAX_RUN_BYTES) reject(tooManyBytes());
    });
  });
  return { reached };
}
