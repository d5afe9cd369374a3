import { BlockList, isIP } from "node:net";
import type { TLSSocket } from "node:tls";
import type { Exchange } from "@hexad/transcoder";
import { badHost, httpsRequired } from "./errors.ts";

const HOST = /^(\[[\da-f:.]+\]|[\w.-]+)(:\d{1,5})?$/i;

interface PublicUrlSettings {
  trustedProxies?: string[];
  publicUrl?: string;
  /** Our own TLS port, once it is open. */
  httpsPort?: () => number | undefined;
}

/** Where a service is, as its clients see it through any proxies. */
export class PublicUrlResolver {
  private readonly proxies = new BlockList();

  constructor(private readonly settings: PublicUrlSettings = {}) {
    for (const [address = "", bits] of settings.trustedProxies?.map((range) => range.split("/")) ?? []) {
      if (bits === undefined) this.proxies.addAddress(address, family(address));
      else this.proxies.addSubnet(address, Number(bits), family(address));
    }
  }

  /** The start of absolute links: the public URL, or else the address that this client used. */
  baseUrl(exchange: Exchange): string {
    return this.settings.publicUrl ?? `${this.isSecure(exchange) ? "https" : "http"}://${this.host(exchange)}`;
  }

  /** Throws the redirect to the same path over HTTPS, unless the request came that way. */
  requireHttps(exchange: Exchange): void {
    if (this.isSecure(exchange)) return;
    const target = exchange.query === "" ? exchange.path : `${exchange.path}?${exchange.query}`;
    const ascii = target.replace(/[^!-~]/g, (byte) => `%${byte.charCodeAt(0).toString(16).padStart(2, "0")}`);
    throw httpsRequired(this.secureBase(exchange) + ascii);
  }

  isProxy(address: string): boolean {
    return isIP(address) !== 0 && this.proxies.check(address, family(address));
  }

  /** The nearest address that is no trusted proxy's. What stands before it in X-Forwarded-For is the client's own word. */
  clientAddress({ headers }: Exchange, peer: string): string {
    const forwarded = headers["x-forwarded-for"];
    if (forwarded === undefined) return unmapped(peer);
    const hops = String(forwarded).split(",");
    let address = peer;
    while (this.isProxy(address)) {
      const before = hops.pop()?.trim() ?? "";
      if (isIP(before) === 0) break;
      address = before;
    }
    return unmapped(address);
  }

  private secureBase(exchange: Exchange): string {
    const { publicUrl, httpsPort } = this.settings;
    if (publicUrl?.startsWith("https:")) return publicUrl;
    const proxied = this.forwarded(exchange, "x-forwarded-proto") !== undefined;
    const port = (proxied ? undefined : httpsPort?.()) ?? 443;
    return `https://${this.host(exchange).replace(/:\d+$/, "")}${port === 443 ? "" : `:${port}`}`;
  }

  private isSecure(exchange: Exchange): boolean {
    const scheme = this.forwarded(exchange, "x-forwarded-proto")?.toLowerCase();
    return scheme === undefined ? (exchange.socket as TLSSocket | undefined)?.encrypted === true : scheme === "https";
  }

  private host(exchange: Exchange): string {
    const host = wellFormed(this.forwarded(exchange, "x-forwarded-host")) ?? hostOf(exchange);
    if (host === undefined) throw badHost();
    return host;
  }

  private forwarded({ headers, socket }: Exchange, name: string): string | undefined {
    const value = headers[name];
    if (typeof value !== "string") return undefined;
    const peer = socket?.remoteAddress;
    // The first of a list is what the client itself used.
    return peer !== undefined && this.isProxy(peer) ? value.split(",")[0]?.trim() : undefined;
  }
}

/** The request's own host, with its port, if it is well formed. */
export function hostOf({ headers }: Pick<Exchange, "headers">): string | undefined {
  return wellFormed(headers[":authority"] ?? headers.host);
}

/** Nearly every request has the host of the one before. */
let lastGoodHost: string | undefined;

function wellFormed(host: unknown): string | undefined {
  if (typeof host !== "string") return undefined;
  if (host === lastGoodHost) return host;
  return HOST.test(host) && URL.canParse(`https://${host}`) ? (lastGoodHost = host) : undefined;
}

/** A port that takes both families sees an IPv4 client as "::ffff:192.0.2.1". */
function unmapped(address: string): string {
  return address.startsWith("::") ? address.replace(/^::ffff:(?=\d+\.)/i, "") : address;
}

function family(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 6 ? "ipv6" : "ipv4";
}
