import { messageOf } from "@hexad/errors";
import type { Browser, Page } from "puppeteer-core";
import { BrowserUnavailable } from "../fault.ts";
import { portOf } from "../guard/allow-list.ts";
import type { Dialler } from "../guard/dialler.ts";
import { GuardProxy } from "../guard/proxy.ts";
import { tellServer } from "../work/serve-jobs.ts";
import { checkChromium, type Chromium, chromiumFlags } from "./chromium.ts";

/** Without this, Chromium goes straight to loopback and link-local addresses. */
const NO_BYPASS = "<-loopback>";

const FLAGS = [
  `--proxy-bypass-list=${NO_BYPASS}`,
  // WebRTC's UDP would pass no proxy. Chrome and its headless shell spell the switch differently.
  "--webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
  // A headless browser has no mouse, where the desktop that it stands for has.
  "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
  // The guard decides what a page may reach, and a page is loaded by the scheme that was asked for.
  "--disable-features=LocalNetworkAccessChecks,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable",
];

/** A Chromium that reaches the network only through a run's dialler. */
export class GuardedBrowser {
  private constructor(
    readonly browser: Browser,
    private readonly deadEnd: GuardProxy,
  ) {}

  static async launch(chromium: Chromium, flags: string[] = []): Promise<GuardedBrowser> {
    const { launch } = await import("puppeteer-core");
    const deadEnd = await GuardProxy.start();
    try {
      const browser = await launch({
        executablePath: chromium.path,
        pipe: true,
        defaultViewport: null,
        args: [...chromiumFlags(chromium), ...FLAGS, `--proxy-server=${deadEnd.url}`, ...flags],
        ignoreDefaultArgs: ["--disable-popup-blocking"],
      });
      tellServer({ type: "browser", pid: browser.process()?.pid });
      return new GuardedBrowser(browser, deadEnd);
    } catch (error) {
      deadEnd[Symbol.dispose]();
      const { problem } = await checkChromium({ chromium: chromium.path, sandbox: chromium.sandbox });
      throw new BrowserUnavailable(problem ?? `Chromium did not start: ${messageOf(error)}`);
    }
  }

  /** A tab that shares nothing with earlier runs, for a run that starts at `url`. */
  async openTab(url: string, dialler: Dialler): Promise<{ page: Page } & AsyncDisposable> {
    // First, so that no request of Chromium's own decides where the run started.
    await dialler.admit(new URL(url).hostname, portOf(new URL(url)));
    const proxy = await GuardProxy.start(dialler);
    const context = await this.browser.createBrowserContext({
      proxyServer: proxy.url,
      proxyBypassList: [NO_BYPASS],
      downloadBehavior: { policy: "deny" },
    });
    return {
      page: await context.newPage(),
      async [Symbol.asyncDispose]() {
        await context.close().catch(() => undefined);
        proxy[Symbol.dispose]();
      },
    };
  }

  async close(): Promise<void> {
    await this.browser.close();
    this.deadEnd[Symbol.dispose]();
    tellServer({ type: "browser", pid: undefined });
  }
}

/** For commands about a request or a tab that may have gone meanwhile. */
export function unlessGone(command: Promise<unknown>): void {
  command.catch(() => undefined);
}
