import { lookup } from "node:dns/promises";
import { readSecretFile } from "@hexad/service";
import { type AllowRule, canonicalHost } from "./allow-list.ts";
import type { Proxies } from "./proxy.ts";

const REDIS_PORT = 6379;
const SENTINEL_PORT = 26_379;
const WEB_PORTS = [80, 443];

/** A port that nothing opens: on these addresses or, without any, on all. */
export interface ClosedPort {
  port: number;
  addresses?: string[];
}

/** Where connections may go. It is plain data, so it can be sent to a worker. */
export interface EgressPolicy {
  allow: AllowRule[];
  /** The name of the setting that `allow` comes from, for messages. */
  allowSetting: string;
  /** A setting that allows or denies all public addresses. Without one, they must be listed like any other. */
  publicAccess?: { allowed: boolean; setting: string };
  closed: ClosedPort[];
  /** Without them, every connection is direct. Only `Dialer.open` uses them. */
  proxies?: Proxies;
}

interface PolicySettings extends Pick<EgressPolicy, "allowSetting" | "publicAccess"> {
  allow: AllowRule[] | undefined;
  /** The service's own. Those of the other services are taken from the environment. */
  redisUrl: string | undefined;
  /** Of any other store that the service has. Its ports are closed like those of Redis. */
  storeUrls?: string[];
}

/** The policy that a service's settings give. Whatever they allow, Hexad's Redis stays out of reach. */
export async function egressPolicy({
  allow = [],
  redisUrl,
  storeUrls = [],
  ...rest
}: PolicySettings): Promise<EgressPolicy> {
  const ofServices = Object.entries(process.env)
    .filter(([name, value]) => value && /^HEXAD_(\w+_)?REDIS_URL(_FILE)?$/.test(name))
    .map(([name, value = ""]) => (name.endsWith("_FILE") ? readSecretFile(name, value) : value));
  const closed = await redisPorts([redisUrl, ...storeUrls, ...ofServices].flatMap((url) => url ?? []));
  return { ...rest, allow, closed };
}

/** Redis's ports are closed on every address, since its nodes move and a cluster has more than its URL names. */
export async function redisPorts(urls: string[]): Promise<ClosedPort[]> {
  const servers = urls.flatMap((url) => /\/\/(?:.*@)?([^/?]*)/.exec(url)?.[1]?.split(",") ?? []);
  const named = servers.map(async (server): Promise<ClosedPort> => {
    const [, host = "", digits] = /^(.*?)(?::(\d+))?$/.exec(server) ?? [];
    const port = Number(digits ?? REDIS_PORT);
    if (!WEB_PORTS.includes(port)) return { port };
    return { port, addresses: (await lookup(canonicalHost(host), { all: true })).map(({ address }) => address) };
  });
  return [{ port: REDIS_PORT }, { port: SENTINEL_PORT }, ...(await Promise.all(named))];
}
