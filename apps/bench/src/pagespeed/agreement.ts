import { type AnalyzeResponse, PagespeedService, Strategy } from "@hexad/contracts/hexad/pagespeed/v1/pagespeed_pb";
import { startServe } from "@hexad/testing";
import type { Site } from "./site.ts";

const AT_ONCE = 3;

export interface Visit {
  url: string;
  strategy: Strategy;
}

/** Loads each page with both collectors, and describes those on which they differ. */
export async function disagreements(
  site: Site,
  visits: Visit[],
  settings: Record<string, string> = {},
): Promise<string[]> {
  const start = (collector: string) =>
    startServe(["pagespeed"], {
      ...site.settings,
      ...settings,
      HEXAD_PAGESPEED_COLLECTOR: collector,
      HEXAD_PAGESPEED_WORKERS: collector === "browser" ? String(AT_ONCE) : "1",
      // The pages are our own and Debian's, and CI's containers have no user namespaces.
      HEXAD_PAGESPEED_SANDBOX: "false",
    });
  await using http = await start("http");
  await using browser = await start("browser");
  const [withHttp, withBrowser] = [http.admin(PagespeedService), browser.admin(PagespeedService)];

  const found: string[] = [];
  const waiting = [...visits];
  async function compareNext(): Promise<void> {
    for (let visit = waiting.pop(); visit; visit = waiting.pop()) {
      const request = { ...visit, rules: ["MinimizeRenderBlockingResources"] };
      const differences = differencesOf(
        ...(await Promise.all([withHttp.analyze(request), withBrowser.analyze(request)])),
      );
      if (differences.length > 0)
        found.push(`${new URL(visit.url).pathname} (${Strategy[visit.strategy]}): ${differences.join(", ")}`);
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, compareNext));
  return found.sort();
}

/** Only what Chromium loads for a script is set aside. What the http collector loads, Chromium must. */
function differencesOf(http: AnalyzeResponse, browser: AnalyzeResponse): string[] {
  const only = (one: AnalyzeResponse, other: AnalyzeResponse, name: string) =>
    one.resources
      .filter(({ scriptMade }) => !scriptMade)
      .filter(
        ({ url, renderBlocking }) =>
          !other.resources.some((twin) => twin.url === url && twin.renderBlocking === renderBlocking),
      )
      .map(
        ({ url, renderBlocking }) => `only ${name} has ${new URL(url).pathname}${renderBlocking ? " blocking" : ""}`,
      );
  return [...only(http, browser, "http"), ...only(browser, http, "Chromium")];
}

export function onBothDevices(urls: string[]): Visit[] {
  return urls.flatMap((url) => [Strategy.DESKTOP, Strategy.MOBILE].map((strategy) => ({ url, strategy })));
}

export function onAlternateDevices(urls: string[]): Visit[] {
  return urls.map((url, index) => ({ url, strategy: index % 2 === 0 ? Strategy.DESKTOP : Strategy.MOBILE }));
}
