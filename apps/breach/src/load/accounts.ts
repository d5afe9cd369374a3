import { timestampNow } from "@bufbuild/protobuf/wkt";
import type { ImportAccountsRequest } from "@hexad/contracts/hexad/breach/v1/admin_pb";
import { latest } from "../catalog-entry.ts";
import type { Listing } from "../catalog.ts";
import { badImport, breachNotFound } from "../errors.ts";
import { Buckets } from "../store/buckets.ts";
import { addAliases } from "./domains.ts";
import { ACCOUNTS_PER_WRITE, importedAccount, type Turn } from "./turn.ts";

export async function loadAccounts(turn: Turn, parts: AsyncIterable<ImportAccountsRequest>) {
  let load: Load | undefined;
  for await (const { breachName, replace, force, accounts } of parts) {
    load ??= new Load(turn, turn.catalog.find(breachName), replace, force);
    await load.add(accounts);
  }
  if (load === undefined || load.read === 0) throw badImport("the input holds no accounts");
  return load.publish();
}

/** One import's accounts. They are written under an id of their own, which readers ignore until it is published. */
class Load {
  read = 0;

  private readonly listing: Listing;
  /** The breach's earlier loads that stay. An account in one of them is a duplicate. */
  private readonly kept: number[];
  private id?: number;
  private waiting: string[] = [];
  private added = 0;

  constructor(
    private readonly turn: Turn,
    listing: Listing | undefined,
    replace: boolean,
    private readonly force: boolean,
  ) {
    if (listing === undefined) throw breachNotFound();
    this.listing = listing;
    this.kept = replace ? [] : listing.loads;
  }

  async add(accounts: string[]): Promise<void> {
    this.turn.leaseLost.throwIfAborted();
    for (const text of accounts) {
      this.waiting.push(importedAccount(text, ++this.read));
      if (this.waiting.length === ACCOUNTS_PER_WRITE) await this.write();
    }
  }

  async publish() {
    const id = await this.write();
    const { breach, loads } = this.listing;
    const total = BigInt(this.added) + (this.kept.length > 0 ? breach.pwnCount : 0n);
    if (loads.length > 0 && 2n * total < breach.pwnCount && !this.force) {
      throw badImport(
        `the list has ${total} accounts, less than half of the ${breach.pwnCount} that it would replace, so it may be cut off. If that is intended, add --force`,
      );
    }
    if (this.added > 0) {
      const modifiedDate = loads.length > 0 ? latest(timestampNow(), breach.modifiedDate) : breach.modifiedDate;
      await this.turn.publish({
        listings: [{ breach: { ...breach, pwnCount: total, modifiedDate }, loads: [...this.kept, id] }],
        deadLoads: loads.filter((load) => !this.kept.includes(load)),
      });
    }
    return { read: BigInt(this.read), added: BigInt(this.added), duplicate: BigInt(this.read - this.added), total };
  }

  private async write(): Promise<number> {
    const { redis, catalog } = this.turn;
    const id = (this.id ??= await this.turn.allocate("load", 1));
    const pairs = this.waiting.map((account): [string, number] => [account, id]);
    this.waiting = [];
    this.added += await Buckets.accounts(redis, catalog).add(pairs, this.kept);
    await addAliases(redis, catalog.contents.domainBits, pairs, this.kept);
    return id;
  }
}
