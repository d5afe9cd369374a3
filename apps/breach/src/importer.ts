import type {
  ImportAccountsRequest,
  ImportCatalogRequest,
  ImportPastesRequest,
} from "@hexad/contracts/hexad/breach/v1/admin_pb";
import type { Paste } from "@hexad/contracts/hexad/breach/v1/resources_pb";
import { withLease } from "@hexad/lock";
import type { Redis } from "@hexad/redis";
import { loadAccounts } from "./load/accounts.ts";
import { loadCatalog } from "./load/catalog.ts";
import { indexDomains } from "./load/domains.ts";
import { loadPastes } from "./load/pastes.ts";
import { eraseAccount } from "./load/erase.ts";
import { Turn } from "./load/turn.ts";
import { type CatalogStore, IMPORT_LOCK } from "./store/catalog-store.ts";
import type { Sweeper } from "./store/sweeper.ts";
import { withTightHeap } from "./tight-heap.ts";

/** Every change to the data takes its turn here, under the import lock. */
export class Importer {
  constructor(
    private readonly redis: Redis,
    private readonly catalogs: CatalogStore,
    private readonly sweeper: Sweeper,
  ) {}

  importCatalog(parts: AsyncIterable<ImportCatalogRequest>, signal: AbortSignal) {
    return this.inTurn((turn) => loadCatalog(turn, parts), signal);
  }

  importAccounts(parts: AsyncIterable<ImportAccountsRequest>, signal: AbortSignal) {
    return this.inTurn((turn) => withTightHeap(() => loadAccounts(turn, parts)), signal);
  }

  importPastes(parts: AsyncIterable<ImportPastesRequest>, signal: AbortSignal) {
    return this.inTurn((turn) => loadPastes(turn, parts), signal);
  }

  remove(breachNames: string[], removedPastes: Paste[], signal: AbortSignal) {
    return this.inTurn(async (turn) => {
      const listings = [...new Set(breachNames.flatMap((name) => turn.catalog.find(name) ?? []))];
      const removedBreaches = listings.map(({ breach }) => breach.name);
      const pastes = await turn.publish({
        removedBreaches,
        deadLoads: listings.flatMap(({ loads }) => loads),
        removedPastes,
      });
      return { breaches: listings.length, pastes };
    }, signal);
  }

  erase(account: string, signal: AbortSignal) {
    return this.inTurn((turn) => eraseAccount(turn, account), signal);
  }

  /** Gives domains an index of their aliases. It takes no turn if they all have one. */
  async indexDomains(domains: string[]): Promise<void> {
    const { domainLayouts } = (await this.catalogs.current()).contents;
    if (!domains.every((domain) => domainLayouts.has(domain))) await this.inTurn((turn) => indexDomains(turn, domains));
  }

  private async inTurn<T>(work: (turn: Turn) => Promise<T>, signal?: AbortSignal): Promise<T> {
    try {
      return await withLease(this.redis, { ...IMPORT_LOCK, signal }, async (lease) =>
        work(new Turn(this.redis, this.catalogs, this.sweeper, lease, await this.catalogs.beginImport(lease))),
      );
    } finally {
      this.sweeper.request();
    }
  }
}
