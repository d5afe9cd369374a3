import { splitAddress } from "../accounts.ts";
import { Buckets } from "../store/buckets.ts";
import { bytesInRedis, makeRoom, sizeOf } from "./growth.ts";
import type { Turn } from "./turn.ts";

/** 256 buckets do for 100,000 addresses, and cost a small domain's search a few milliseconds. */
const FIRST_ALIAS_BITS = 8;

type Pair = [field: string, load: number];

/** Builds the alias indexes that these domains lack, in one scan of all accounts. Imports keep them up from then on. */
export async function indexDomains(turn: Turn, domains: string[]): Promise<void> {
  const { redis, catalog } = turn;
  const indexes = new Map<string, Buckets>();
  for (const domain of domains.filter((name) => !catalog.contents.domainLayouts.has(name))) {
    indexes.set(domain, await turn.allocateBuckets(Buckets.aliasTable(domain), FIRST_ALIAS_BITS));
  }
  if (catalog.hasAccounts && indexes.size > 0) {
    await Buckets.accounts(redis, catalog).scan(async (holdings) => {
      const pairs = holdings.flatMap(([account, loads]) =>
        loads.filter((load) => catalog.isPublished(load)).map((load): Pair => [account, load]),
      );
      for (const [index, aliases] of aliasesByIndex(pairs, indexes)) {
        await turn.memory.reserve(index, bytesInRedis(sizeOf(aliases)));
        await index.add(aliases);
      }
    }, turn.leaseLost);
  }
  await turn.publish({ domains: [...indexes].map(([name, { layout }]) => ({ name, layout })) });
  // A domain's size is known only now.
  if (catalog.hasAccounts) for (const index of indexes.values()) await makeRoom(turn, index, sizeOf([]));
}

/** Adds addresses to the indexes of their domains. `enough` is as in Buckets.add. */
export async function addAliases(turn: Turn, pairs: Pair[], enough: number[]): Promise<void> {
  const { domainLayouts } = turn.catalog.contents;
  const indexes = new Map(
    [...domainLayouts].map(([domain, layout]) => [domain, Buckets.aliases(turn.redis, domain, layout)]),
  );
  for (const [index, aliases] of aliasesByIndex(pairs, indexes)) {
    await (await makeRoom(turn, index, sizeOf(aliases))).add(aliases, enough);
  }
}

function aliasesByIndex(pairs: Pair[], indexes: Map<string, Buckets>): Map<Buckets, Pair[]> {
  const byIndex = new Map<Buckets, Pair[]>();
  for (const [account, load] of pairs) {
    const address = splitAddress(account);
    const index = address && indexes.get(address.domain);
    if (address === undefined || index === undefined) continue;
    const aliases = byIndex.get(index) ?? [];
    byIndex.set(index, aliases);
    aliases.push([address.alias, load]);
  }
  return byIndex;
}
