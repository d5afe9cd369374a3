import { BlockList, isIP } from "node:net";
import type { Exchange } from "@hexad/transcoder";
import { badHost, headersTooLarge, httpsRequired, userAgentRequired } from "./errors.ts";

/** The URL and all headers together. */
export const MAX_HEADER_BYTES = 16 << 10;

const HOST = /^(\[[\da-f:.]+\]|[\w.-]+)(:\d{1,5})?$/i;

export function checkHeaderSize({ request }: Exchange): void {
  // Over HTTP/2 the URL is one of the headers.
  let size = request.httpVersionMajor === 2 ? 0 : (request.url?.length ?? 0);
  for (const part of request.rawHeaders) size += part.length;
  if (size > MAX_HEADER_BYTES) throw headersTooLarge(MAX_HEADER_BYTES);
}

export function checkUserAgent({ headers }: Exchange): void {
  if (!headers["user-agent"]?.trim()) throw userAgentRequired();
}

/** The host that the client asked for, with its port, if it is well formed. */
export function hostOf({ headers }: Exchange): string | undefined {
  return wellFormed(headers[":authority"] ?? headers.host);
}

function wellFormed(host: unknown): string | undefined {
  return typeof host === "string" && HOST.test(host) && URL.canParse(`https://${host}`) ? host : undefined;
}

export interface HttpsRule {
  trustedProxies: string[];
  publicUrl: string | undefined;
  /** Our own TLS port, once it is open. */
  httpsPort: () => number | undefined;
}

/** Makes the check that redirects a request to the same path over HTTPS, unless it came that way. */
export function httpsCheck({ trustedProxies, publicUrl, httpsPort }: HttpsRule): (exchange: Exchange) => void {
  const proxies = new BlockList();
  for (const [address = "", bits] of trustedProxies.map((range) => range.split("/"))) {
    if (bits === undefined) proxies.addAddress(address, family(address));
    else proxies.addSubnet(address, Number(bits), family(address));
  }

  function forwarded({ headers, request }: Exchange, name: string): string | undefined {
    const value = headers[name];
    if (typeof value !== "string") return undefined;
    const peer = request.socket.remoteAddress;
    // The first of a list is what the client itself used.
    return peer !== undefined && proxies.check(peer, family(peer)) ? value.split(",")[0]?.trim() : undefined;
  }

  function secureBase(exchange: Exchange, proxied: boolean): string {
    if (publicUrl?.startsWith("https:")) return publicUrl;
    const host = wellFormed(forwarded(exchange, "x-forwarded-host")) ?? hostOf(exchange);
    if (host === undefined) throw badHost();
    const port = (proxied ? undefined : httpsPort()) ?? 443;
    return `https://${host.replace(/:\d+$/, "")}${port === 443 ? "" : `:${port}`}`;
  }

  return (exchange) => {
    const scheme = forwarded(exchange, "x-forwarded-proto")?.toLowerCase();
    if (scheme === undefined ? "encrypted" in exchange.request.socket : scheme === "https") return;
    const target = exchange.query === "" ? exchange.path : `${exchange.path}?${exchange.query}`;
    const ascii = target.replace(/[^!-~]/g, (byte) => `%${byte.charCodeAt(0).toString(16).padStart(2, "0")}`);
    throw httpsRequired(secureBase(exchange, scheme !== undefined) + ascii);
  };
}

function family(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 6 ? "ipv6" : "ipv4";
}
