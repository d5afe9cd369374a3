import type { Redis } from "@hexad/redis";
import { splitAddress } from "../accounts.ts";
import { Buckets } from "../store/buckets.ts";
import type { Turn } from "./turn.ts";

/** 256 buckets stay compact up to about 110,000 addresses, and cost a small domain's search a few milliseconds. */
const ALIAS_BUCKET_BITS = 8;

/** Builds the alias indexes that these domains lack, in one scan of all accounts. Imports keep them up from then on. */
export async function indexDomains(turn: Turn, domains: string[]): Promise<void> {
  const { redis, catalog } = turn;
  const missing = domains.filter((domain) => !catalog.contents.domainBits.has(domain));
  const domainBits = new Map(missing.map((domain) => [domain, ALIAS_BUCKET_BITS]));
  if (catalog.hasAccounts && missing.length > 0) {
    await Buckets.accounts(redis, catalog).scan((holdings) => {
      const pairs = holdings.flatMap(([account, loads]) =>
        loads.filter((load) => catalog.isPublished(load)).map((load): [string, number] => [account, load]),
      );
      return addAliases(redis, domainBits, pairs);
    }, turn.leaseLost);
  }
  await turn.publish({ domains: [...domainBits].map(([name, bits]) => ({ name, bits })) });
}

/** Adds the accounts that are addresses of an indexed domain to its index. `enough` is as in Buckets.add. */
export async function addAliases(
  redis: Redis,
  domainBits: Map<string, number>,
  pairs: [account: string, load: number][],
  enough?: number[],
): Promise<void> {
  const byDomain = new Map<string, { bits: number; aliases: [string, number][] }>();
  for (const [account, load] of pairs) {
    const address = splitAddress(account);
    const bits = address && domainBits.get(address.domain);
    if (address === undefined || bits === undefined) continue;
    const index = byDomain.get(address.domain) ?? { bits, aliases: [] };
    byDomain.set(address.domain, index);
    index.aliases.push([address.alias, load]);
  }
  for (const [domain, { bits, aliases }] of byDomain) await Buckets.aliases(redis, domain, bits).add(aliases, enough);
}
