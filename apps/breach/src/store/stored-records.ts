import type { Breach, Paste } from "@hexad/contracts/hexad/breach/v1/resources_pb";
import { batched, type Redis } from "@hexad/redis";
import { accountDigest, splitAddress } from "../accounts.ts";
import { domainNotIndexed, noAccounts } from "../errors.ts";
import type { Exposure, Records } from "../search.ts";
import { Buckets } from "./buckets.ts";
import type { CatalogStore } from "./catalog-store.ts";
import { unpackIds } from "./ids.ts";

/** The imported accounts and pastes. */
export class StoredRecords implements Records {
  constructor(
    private readonly redis: Redis,
    private readonly catalogs: CatalogStore,
  ) {}

  /** The searches of one event-loop turn share their check of the catalogue. */
  private readonly loadsOf = batched(async (accounts: string[]) => {
    const { catalog, result } = await this.catalogs.readFields((at) => {
      const buckets = Buckets.accounts(this.redis, at);
      return accounts.map((account) => buckets.locate(account));
    });
    return result.map((packed) => ({ catalog, loads: unpackIds(packed ?? "") }));
  });

  async breachesOf(account: string): Promise<Breach[]> {
    const { catalog, loads } = await this.loadsOf(account);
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

  async inRange(prefix: string): Promise<Map<string, Breach[]>> {
    const { catalog, result: holdings } = await this.catalogs.readWith((at) =>
      Buckets.accounts(this.redis, at).near(parseInt(prefix.padEnd(8, "0"), 16)),
    );
    if (!catalog.hasAccounts) throw noAccounts();
    const shown = holdings.filter(
      ([account]) => accountDigest(account).startsWith(prefix) && !catalog.hasOptedOut(account),
    );
    return new Map(shown.map(([account, loads]) => [account, catalog.breachesOf(loads)]));
  }

  async exposureOf(domain: string, scanning?: AbortSignal): Promise<Exposure> {
    const { catalog, result: exposure } = await this.catalogs.readWith(async (at) => {
      const found: Exposure = new Map();
      const note = (alias: string, loads: number[]) => {
        if (!at.hasOptedOut(`${alias}@${domain}`)) found.set(alias, at.breachesOf(loads));
      };
      const layout = at.contents.domainLayouts.get(domain);
      if (layout !== undefined) {
        await Buckets.aliases(this.redis, domain, layout).scan((holdings) =>
          holdings.forEach((holding) => note(...holding)),
        );
        return found;
      }
      if (scanning === undefined) return undefined;
      await Buckets.accounts(this.redis, at).scan((holdings) => {
        for (const [account, loads] of holdings) {
          const address = splitAddress(account);
          if (address?.domain === domain) note(address.alias, loads);
        }
      }, scanning);
      return found;
    });
    if (!catalog.hasAccounts) throw noAccounts();
    if (exposure === undefined) throw domainNotIndexed();
    return exposure;
  }
}
