import type { Redis } from "@hexad/redis";
import { normalAccount } from "../accounts.ts";
import type { Catalog } from "../catalog.ts";
import { badImport } from "../errors.ts";
import type { Changes, IdKind } from "../store/catalog-store.ts";

/** How many accounts wait in memory before they are written. Many at once share a bucket, and so a script call. */
export const ACCOUNTS_PER_WRITE = 100_000;

/** What an import has while it holds the lock. `allocate` and `publish` are fenced: they fail once the lease is lost. */
export interface Turn {
  redis: Redis;
  /** Only opt-outs can change it during the turn. */
  catalog: Catalog;
  leaseLost: AbortSignal;
  allocate(kind: IdKind, count: number): Promise<number>;
  publish(changes: Changes): Promise<number>;
}

/** `position` counts from 1; the error gives that in place of the account. */
export function importedAccount(text: string, position: number): string {
  const account = normalAccount(text);
  if (account === undefined) throw badImport(`account ${position} is empty, too long, or has a control character`);
  return account;
}
