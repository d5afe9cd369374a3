import type { Breach, Paste } from "@hexad/contracts/hexad/breach/v1/resources_pb";
import type { Redis } from "@hexad/redis";
import { domainNotIndexed, noAccounts } from "../errors.ts";
import type { Exposure, Records } from "../search.ts";
import { Buckets } from "./buckets.ts";
import type { CatalogStore } from "./catalog-store.ts";

/** The imported accounts and pastes. */
export class StoredRecords implements Records {
  constructor(
    private readonly redis: Redis,
    private readonly catalogs: CatalogStore,
  ) {}

  async breachesOf(account: string): Promise<Breach[]> {
    const { catalog, result: loads } = await this.catalogs.readWith((at) =>
      Buckets.accounts(this.redis, at).get(account),
    );
    if (!catalog.hasAccounts) throw noAccounts();
    return catalog.hasOptedOut(account) ? [] : catalog.breachesOf(loads);
  }

  async pastesOf(account: string): Promise<Paste[]> {
    const { catalog, result: pastes } = await this.catalogs.readWith(async (at) =>
      this.catalogs.pastes(await Buckets.pastes(this.redis, at).get(account)),
    );
    if (!catalog.hasAccounts && catalog.contents.pastes === 0) throw noAccounts();
    return catalog.hasOptedOut(account) ? [] : pastes;
  }

  async exposureOf(domain: string): Promise<Exposure> {
    const { catalog, result: exposure } = await this.catalogs.readWith(async (at) => {
      const bits = at.contents.domainBits.get(domain);
      if (bits === undefined) return undefined;
      const found: Exposure = new Map();
      await Buckets.aliases(this.redis, domain, bits).scan((holdings) => {
        for (const [alias, loads] of holdings) {
          if (!at.hasOptedOut(`${alias}@${domain}`)) found.set(alias, at.breachesOf(loads));
        }
      });
      return found;
    });
    if (!catalog.hasAccounts) throw noAccounts();
    if (exposure === undefined) throw domainNotIndexed();
    return exposure;
  }
}
