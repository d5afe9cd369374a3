import { tooManyRedirects } from "../fault.ts";
import { MAX_REDIRECTS } from "../limits.ts";
import type { Capture, Resource } from "../load/capture.ts";
import { resolveUrl } from "../load/content.ts";
import { DEVICES } from "../load/devices.ts";
import type { Fetcher } from "../load/fetcher.ts";
import { pageFault } from "../load/landing.ts";
import { Markup, outline } from "../load/markup.ts";
import type { PageJob } from "../work/jobs.ts";
import { DocumentLoad } from "./document.ts";
import { Loader } from "./loader.ts";

/** Loads a page and what a browser would load for it, without running its scripts. */
export async function collectOverHttp(job: PageJob, fetcher: Fetcher): Promise<Capture> {
  const device = DEVICES[job.strategy];
  const loader = new Loader(fetcher, device);
  const { redirects, page, markup } = await land(job.url, loader);
  await new DocumentLoad(markup, { url: page.url, level: 0, ancestors: [] }, loader, device).run();
  const resources = await loader.resources();
  if (fetcher.overLimit) throw fetcher.overLimit;
  return { strategy: job.strategy, redirects, page, resources, ...outline(page, markup) };
}

/** Follows redirects, whether by status or by `<meta>`, to an HTML page. */
export async function land(
  first: string,
  loader: Loader,
): Promise<{ redirects: Resource[]; page: Resource; markup: Markup }> {
  const redirects: Resource[] = [];
  for (let url = resolveUrl(first, first) ?? first; redirects.length <= MAX_REDIRECTS;) {
    const chain = await loader.follow(url, { kind: "html", level: 0, referrer: "" }, MAX_REDIRECTS - redirects.length);
    const fault = pageFault({ exchange: chain.last, fault: chain.fault });
    if (fault) throw fault;
    redirects.push(...chain.redirects);
    const markup = Markup.of(chain.last);
    const { refreshUrl } = markup;
    if (refreshUrl === undefined) return { redirects, page: { ...chain.last, level: 0 }, markup };
    redirects.push({ ...chain.last, kind: "redirect" });
    url = refreshUrl;
  }
  throw tooManyRedirects();
}
