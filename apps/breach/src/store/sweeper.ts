import type { Redis } from "@hexad/redis";
import type { Catalog } from "../catalog.ts";
import { Buckets } from "./buckets.ts";
import type { CatalogStore, IdKind } from "./catalog-store.ts";

/** Removes what failed and replaced imports left in the buckets. Dead ids stay dead, so it needs no lock. */
export class Sweeper {
  private swept = Promise.resolve();
  private readonly stopping = new AbortController();

  constructor(
    private readonly redis: Redis,
    private readonly catalogs: CatalogStore,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  /** Sweeps in the background. What one sweep does not finish, the one after the next import does. */
  request(): void {
    this.swept = this.swept
      .then(() => this.sweep("load"))
      .then(() => this.sweep("paste"))
      .catch((error: unknown) => {
        if (!this.stopping.signal.aborted) this.onFailure(error);
      });
  }

  stop(): Promise<void> {
    this.stopping.abort();
    return this.swept;
  }

  private async sweep(kind: IdKind): Promise<void> {
    const dead = await this.catalogs.deadIds(kind);
    if (dead.size === 0) return;
    for (const buckets of this.holders(kind, await this.catalogs.current()))
      await buckets.purge(dead, this.stopping.signal);
    await this.catalogs.forgetDeadIds(kind, dead);
  }

  private holders(kind: IdKind, catalog: Catalog): Buckets[] {
    if (kind === "paste") return [Buckets.pastes(this.redis, catalog)];
    const indexes = [...catalog.contents.domainBits].map(([domain, bits]) => Buckets.aliases(this.redis, domain, bits));
    return [Buckets.accounts(this.redis, catalog), ...indexes];
  }
}
