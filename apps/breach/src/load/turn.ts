import type { Lease } from "@hexad/lock";
import type { Redis } from "@hexad/redis";
import { normalAccount } from "../accounts.ts";
import type { Catalog } from "../catalog.ts";
import { badImport } from "../errors.ts";
import { Buckets } from "../store/buckets.ts";
import type { CatalogStore, Changes, IdKind } from "../store/catalog-store.ts";
import { MemoryGuard } from "../store/memory-guard.ts";
import type { Sweeper } from "../store/sweeper.ts";

/** What an import has while it holds the lock. Its methods are fenced: they fail once the lease is lost. */
export class Turn {
  readonly leaseLost: AbortSignal;
  readonly memory: MemoryGuard;

  constructor(
    readonly redis: Redis,
    readonly catalogs: CatalogStore,
    readonly sweeper: Sweeper,
    private readonly lease: Lease,
    /** Only opt-outs and this turn can change it. Its layouts are always the present ones. */
    public catalog: Catalog,
  ) {
    this.leaseLost = lease.signal;
    this.memory = new MemoryGuard(redis);
  }

  allocate(kind: IdKind, count: number): Promise<number> {
    return this.catalogs.allocate(this.lease, kind, count);
  }

  async allocateBuckets(table: string, bits: number): Promise<Buckets> {
    return new Buckets(this.redis, table, await this.catalogs.allocateLayout(this.lease, table, bits));
  }

  async switchBuckets(from: Buckets, to: Buckets): Promise<void> {
    await this.catalogs.switchLayout(this.lease, to.table, from.layout, to.layout);
    this.catalog = await this.catalogs.current();
  }

  publish(changes: Changes): Promise<number> {
    return this.catalogs.publish(this.lease, changes);
  }
}

/** `position` counts from 1; the error gives that in place of the account. */
export function importedAccount(text: string, position: number): string {
  const account = normalAccount(text);
  if (account === undefined) throw badImport(`account ${position} is empty, too long, or has a control character`);
  return account;
}
