import type { CDPSession, Protocol } from "puppeteer-core";
import { tooManyRedirects } from "../fault.ts";
import { MAX_REDIRECTS } from "../limits.ts";
import type { Exchange, Kind } from "../load/capture.ts";
import { kindOf, locationOf, resolveUrl } from "../load/content.ts";
import type { Answer, Fetcher } from "../load/fetcher.ts";
import { pageFault, redirectLeavesWeb } from "../load/landing.ts";
import { unlessGone } from "./guarded-browser.ts";

type Paused = Protocol.Fetch.RequestPausedEvent;

const KINDS: Partial<Record<Protocol.Network.ResourceType, Kind>> = {
  Document: "html",
  Stylesheet: "css",
  Script: "javascript",
  Image: "image",
  Font: "font",
  Media: "media",
};

/** The body goes to Chromium whole and decompressed. */
const FRAMING = /^(content-encoding|content-length|transfer-encoding|connection|keep-alive|alt-svc)$/;

export interface Relayed extends Exchange {
  kind: Kind;
  askedAs: Kind;
  /** Its id in the Network domain, which all the hops of a redirect share. */
  networkId: string | undefined;
}

/**
 * Answers Chromium's requests with the Fetcher. So both collectors have the same caps, trust and credentials, and the
 * rules get the bytes as they were sent.
 */
export class Relay {
  /** The main frame's documents: redirects, then the page. */
  readonly landing: Relayed[] = [];
  /** What has been loaded since the last of them. */
  resources: Relayed[] = [];
  lastActiveAt = performance.now();
  /** Rejects when the run cannot go on. */
  readonly failed: Promise<never>;

  private readonly pending = new Set<Paused>();
  private fail: (error: unknown) => void = () => undefined;

  /** `session` is the browser's, so that frames and workers in other processes are included. */
  constructor(
    private readonly session: CDPSession,
    private readonly mainFrame: string,
    private readonly fetcher: Fetcher,
  ) {
    this.failed = new Promise((_, reject) => (this.fail = reject));
    unlessGone(this.failed);
    session.on("Fetch.requestPaused", (paused) => void this.handle(paused).catch(this.fail));
  }

  /** A script's own call may be a long poll, which the page does not wait for. */
  isBusy({ withCalls }: { withCalls: boolean }): boolean {
    return [...this.pending].some(({ resourceType }) => withCalls || resourceType in KINDS);
  }

  private async handle(paused: Paused): Promise<void> {
    const { requestId, request, resourceType, networkId, frameId } = paused;
    const url = resolveUrl(request.url, request.url);
    const headers = Object.fromEntries(
      Object.entries(request.headers).map(([name, value]) => [name.toLowerCase(), value]),
    );
    if (url === undefined || isBrowsersOwn(paused, headers)) {
      this.refuse(requestId);
      return;
    }

    const isLanding = resourceType === "Document" && frameId === this.mainFrame;
    if (isLanding) this.resources = [];
    const { resources } = this;
    const headersOnly = resourceType === "Media" || headers.accept === "text/event-stream";
    const parts = request.postDataEntries?.map(({ bytes = "" }) => Buffer.from(bytes, "base64"));
    this.pending.add(paused);
    const answer = await this.fetcher.send({
      url,
      method: request.method,
      headers,
      body: parts && Buffer.concat(parts),
      headersOnly,
    });
    this.pending.delete(paused);
    this.lastActiveAt = performance.now();
    if (this.fetcher.overLimit) throw this.fetcher.overLimit;

    const { exchange } = answer;
    const wanted = KINDS[resourceType] ?? "other";
    const isRedirect = locationOf(exchange) !== undefined;
    const kind = isRedirect ? "redirect" : exchange.failure ? wanted : kindOf(exchange, wanted);
    (isLanding ? this.landing : resources).push({ ...exchange, kind, askedAs: wanted, networkId });
    if (isLanding) this.checkLanding(answer);

    if (answer.fault) this.refuse(requestId);
    else if (headersOnly && !isRedirect) unlessGone(this.session.send("Fetch.continueRequest", { requestId }));
    else this.fulfil(requestId, answer);
  }

  private checkLanding(answer: Answer): void {
    const location = locationOf(answer.exchange);
    const fault = location === undefined ? pageFault(answer) : undefined;
    if (fault) throw fault;
    if (location !== undefined && resolveUrl(location, answer.exchange.url) === undefined) throw redirectLeavesWeb();
    if (this.landing.length - Number(location === undefined) > MAX_REDIRECTS) throw tooManyRedirects();
  }

  private fulfil(requestId: string, { exchange, cookies }: Answer): void {
    const headers = Object.entries(exchange.headers).filter(([name]) => !FRAMING.test(name));
    const responseHeaders = [...headers, ...cookies.map((cookie) => ["set-cookie", cookie])].map(
      ([name = "", value = ""]) => ({ name, value }),
    );
    const body = Buffer.from(exchange.body).toString("base64");
    this.session
      .send("Fetch.fulfillRequest", {
        requestId,
        responseCode: exchange.status,
        responsePhrase: "-",
        responseHeaders,
        body,
      })
      .catch(() => this.refuse(requestId));
  }

  private refuse(requestId: string): void {
    unlessGone(this.session.send("Fetch.failRequest", { requestId, errorReason: "Failed" }));
  }
}

/** The tab's icon, the manifest, reports, and what is fetched for a later page are no part of showing this one. */
function isBrowsersOwn({ resourceType }: Paused, headers: Partial<Record<string, string>>): boolean {
  const isIcon = resourceType === "Other" && headers.accept?.startsWith("image/") === true;
  // Its calls home are made for no page, and so have not the page's user agent.
  const isCallHome = resourceType === "Other" && !headers["user-agent"]?.includes("Hexad");
  return (
    isIcon ||
    isCallHome ||
    "sec-purpose" in headers ||
    ["Manifest", "Prefetch", "CSPViolationReport"].includes(resourceType)
  );
}
