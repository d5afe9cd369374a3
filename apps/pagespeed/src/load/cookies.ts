import { getDomain } from "tldts";
import { parseCookie } from "undici";

const MAX_COOKIES = 100;

interface Stored {
  pair: string;
  domain: string;
  withSubdomains: boolean;
  path: string;
  secure: boolean;
}

/** The cookies of one run. Many sites redirect without end until theirs comes back. */
export class CookieJar {
  private readonly cookies = new Map<string, Stored>();

  store(address: string, lines: string[]): void {
    const { hostname, pathname } = new URL(address);
    for (const cookie of lines.flatMap((line) => parseCookie(line) ?? [])) {
      const domain = cookie.domain ?? hostname;
      const isOwn = hostname.endsWith(`.${domain}`) && getDomain(domain, { allowPrivateDomains: true }) !== null;
      if (domain !== hostname && !isOwn) continue;
      const path = cookie.path?.startsWith("/") ? cookie.path : pathname.replace(/\/[^/]*$/, "");
      const id = `${domain} ${path} ${cookie.name}`;
      const isOver = cookie.maxAge === undefined ? Number(cookie.expires) < Date.now() : cookie.maxAge <= 0;
      this.cookies.delete(id);
      if (isOver || this.cookies.size >= MAX_COOKIES) continue;
      const pair = `${cookie.name}=${cookie.value}`;
      this.cookies.set(id, {
        pair,
        domain,
        withSubdomains: Boolean(cookie.domain),
        path,
        secure: cookie.secure ?? false,
      });
    }
  }

  headersFor(address: string): { cookie?: string } {
    const { hostname, pathname, protocol } = new URL(address);
    const pairs = [...this.cookies.values()]
      .filter(
        ({ domain, withSubdomains }) => hostname === domain || (withSubdomains && hostname.endsWith(`.${domain}`)),
      )
      .filter(
        ({ path, secure }) =>
          `${pathname}/`.startsWith(path.replace(/\/?$/, "/")) && (!secure || protocol === "https:"),
      )
      .map(({ pair }) => pair);
    return pairs.length === 0 ? {} : { cookie: pairs.join("; ") };
  }
}
