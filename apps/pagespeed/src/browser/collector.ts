import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "@hexad/errors";
import type { CDPSession, Page } from "puppeteer-core";
import { Fault } from "../fault.ts";
import { portOf } from "../guard/allow-list.ts";
import type { Capture, Resource } from "../load/capture.ts";
import { DEVICES } from "../load/devices.ts";
import { Fetcher } from "../load/fetcher.ts";
import { Markup, outline } from "../load/markup.ts";
import type { RulesJob } from "../work/jobs.ts";
import { Causes } from "./causes.ts";
import type { Chromium } from "./chromium.ts";
import { GuardedBrowser, unlessGone } from "./guarded-browser.ts";
import { film, screenshot, shownSizes } from "./pictures.ts";
import { blockingPreloads } from "./preloads.ts";
import { Relay, type Relayed } from "./relay.ts";

/** A page is done when it has loaded and then asked for nothing for this long, or has had MAX_AFTER_LOAD_MS. */
const QUIET_MS = 300;
const MAX_AFTER_LOAD_MS = 5000;

const NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))";

/** Loads pages in Chromium, one at a time. The browser is kept for the next run, unless this one fails. */
export class BrowserCollector {
  private guarded: GuardedBrowser | undefined;

  async collect(job: RulesJob, chromium: Chromium): Promise<Capture> {
    using fetcher = new Fetcher(job.network);
    // A denied address costs no browser.
    await fetcher.dialler.admit(new URL(job.url).hostname, portOf(new URL(job.url)));
    if (!this.guarded?.browser.connected) this.guarded = await GuardedBrowser.launch(chromium);
    const { guarded } = this;
    try {
      await using everything = await browserSession(guarded);
      await using tab = await guarded.openTab(job.url, fetcher.dialler);
      return await load(job, tab.page, everything.session, fetcher);
    } catch (error) {
      this.guarded = undefined;
      await guarded.close();
      throw error instanceof Fault ? error : new Fault("CRASHED", `the browser fails on it (${messageOf(error)})`);
    }
  }
}

async function browserSession({ browser }: GuardedBrowser) {
  const session = await browser.target().createCDPSession();
  return { session, [Symbol.asyncDispose]: () => session.detach().catch(() => undefined) };
}

async function load(job: RulesJob, page: Page, everything: CDPSession, fetcher: Fetcher): Promise<Capture> {
  const { width, height, pixelRatio, isMobile, userAgent } = DEVICES[job.strategy];
  const session = await page.createCDPSession();
  const mainFrame = (await session.send("Page.getFrameTree")).frameTree.frame.id;
  const relay = new Relay(everything, mainFrame, fetcher);
  const causes = new Causes(session, mainFrame);
  page.on("dialog", (dialog) => unlessGone(dialog.dismiss()));
  const crashed = new Promise<never>((_, reject) => page.once("error", reject));
  unlessGone(crashed);
  await Promise.all([
    session.send("Emulation.setDeviceMetricsOverride", {
      width,
      height,
      screenWidth: width,
      screenHeight: height,
      deviceScaleFactor: pixelRatio,
      mobile: isMobile,
    }),
    session.send("Emulation.setTouchEmulationEnabled", { enabled: isMobile }),
    session.send("Emulation.setUserAgentOverride", { userAgent }),
    session.send("Page.enable"),
    session.send("Network.enable"),
    everything.send("Fetch.enable"),
  ]);
  const snapshotsUntil = job.snapshots ? await film(session) : undefined;
  await Promise.race([settle(job.url, session, mainFrame, relay), relay.failed, crashed]);

  const landing = relay.landing.map(asLanding);
  const landed = landing.pop();
  if (landed === undefined) throw new Fault("UNREACHABLE", "Chromium refuses to load it");
  if (landed.kind !== "html") throw new Fault("TOO_MANY_REDIRECTS", "it redirects further than Chromium follows");
  const relayed = [...relay.resources];
  const sizes = await Promise.race([shownSizes(session, mainFrame, pixelRatio), crashed]);
  const picture = job.screenshot || job.snapshots ? await screenshot(session) : undefined;
  const markup = Markup.of(landed);
  const alsoBlocking = blockingPreloads(markup, DEVICES[job.strategy]);
  return {
    strategy: job.strategy,
    redirects: landing.map((hop) => ({ ...hop, kind: "redirect" })),
    page: landed,
    resources: causes.describe(relayed).map((resource) => ({
      ...resource,
      renderBlocking: resource.renderBlocking || alsoBlocking.has(resource.url),
      shown: sizes.get(resource.url),
    })),
    ...outline(landed, markup),
    screenshot: job.screenshot ? picture : undefined,
    snapshots: picture && (await snapshotsUntil?.(picture)),
  };
}

async function settle(url: string, session: CDPSession, mainFrame: string, relay: Relay): Promise<void> {
  const state = { loadedAt: Infinity };
  session.on("Page.frameStartedLoading", ({ frameId }) => frameId === mainFrame && (state.loadedAt = Infinity));
  session.on(
    "Page.frameStoppedLoading",
    ({ frameId }) => frameId === mainFrame && (state.loadedAt = performance.now()),
  );
  const isQuiet = () =>
    !relay.isBusy({ withCalls: true }) && performance.now() - Math.max(relay.lastActiveAt, state.loadedAt) > QUIET_MS;
  await session.send("Page.navigate", { url });
  while (!session.detached) {
    await sleep(25);
    if (performance.now() - state.loadedAt > MAX_AFTER_LOAD_MS && !relay.isBusy({ withCalls: false })) return;
    if (!isQuiet()) continue;
    // Fonts and lazy images are asked for only when a frame is drawn, which a busy machine puts off.
    const drawing = session.send("Runtime.evaluate", { expression: NEXT_FRAME, awaitPromise: true });
    await Promise.race([drawing.catch(() => undefined), sleep(MAX_AFTER_LOAD_MS, undefined, { ref: false })]);
    if (isQuiet()) return;
  }
}

function asLanding(hop: Relayed): Resource {
  return { ...hop, level: 0, renderBlocking: false, scriptMade: false };
}
