import type { Dialer } from "@hexad/egress";
import { messageOf } from "@hexad/errors";
import type { Browser, Page } from "puppeteer-core";
import { BrowserUnavailableError } from "../../domain/page-load-error.ts";
import { GuardProxy } from "./proxy.ts";
import { checkChromium, type Chromium, chromiumFlags } from "./chromium.ts";

/** Without this, Chromium goes straight to loopback and link-local addresses. */
const NO_BYPASS = "<-loopback>";

const DISABLED_FEATURES = [
  // The guard decides what a page may reach, and a page is loaded by the scheme that was asked for.
  ...["LocalNetworkAccessChecks", "HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable"],
  // Each run's window would load the address bar's two pop-ups, which takes a second of CPU.
  ...["WebUIOmniboxPopup", "WebUIOmniboxAimPopup"],
];

const FLAGS = [
  `--proxy-bypass-list=${NO_BYPASS}`,
  // WebRTC's UDP would pass no proxy. Chrome and its headless shell spell the switch differently.
  "--webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
  // A headless browser has no mouse, where the desktop that it stands for has.
  "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
  `--disable-features=${DISABLED_FEATURES.join()}`,
];

export interface LaunchOptions {
  chromium: Chromium;
  /** Told the browser's process id when it starts, and undefined when it has closed. */
  onPid: (pid: number | undefined) => void;
}

/** A Chromium that reaches the network only through a run's dialer. */
export class GuardedBrowser {
  private constructor(
    readonly browser: Browser,
    private readonly denyAllProxy: GuardProxy,
    private readonly onPid: LaunchOptions["onPid"],
  ) {}

  static async launch({ chromium, onPid }: LaunchOptions, flags: string[] = []): Promise<GuardedBrowser> {
    const { launch } = await import("puppeteer-core");
    const denyAllProxy = await GuardProxy.start();
    try {
      const browser = await launch({
        executablePath: chromium.path,
        pipe: true,
        defaultViewport: null,
        args: [...chromiumFlags(chromium), ...FLAGS, `--proxy-server=${denyAllProxy.url}`, ...flags],
        ignoreDefaultArgs: ["--disable-popup-blocking"],
      });
      onPid(browser.process()?.pid);
      return new GuardedBrowser(browser, denyAllProxy, onPid);
    } catch (error) {
      denyAllProxy[Symbol.dispose]();
      const { problem } = await checkChromium({ chromium: chromium.path, sandbox: chromium.sandbox });
      throw new BrowserUnavailableError(problem ?? `Chromium did not start: ${messageOf(error)}`);
    }
  }

  /** A tab that shares nothing with earlier runs, for a run that starts at `url`. */
  async openTab(url: string, dialer: Dialer): Promise<{ page: Page } & AsyncDisposable> {
    // First, so that no request of Chromium's own decides where the run started.
    await dialer.admitUrl(new URL(url));
    const proxy = await GuardProxy.start(dialer);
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
    this.denyAllProxy[Symbol.dispose]();
    this.onPid(undefined);
  }
}

/** For commands about a request or a tab that may have gone meanwhile. */
export function ignoreFailure(command: Promise<unknown>): void {
  command.catch(() => undefined);
}
