import { timestampNow } from "@bufbuild/protobuf/wkt";
import type { ImportAccountsRequest } from "@hexad/contracts/hexad/breach/v1/admin_pb";
import { splitAddress } from "../accounts.ts";
import { latest } from "../catalog-entry.ts";
import type { Listing } from "../catalog.ts";
import { badImport, breachNotFound } from "../errors.ts";
import { Buckets } from "../store/buckets.ts";
import { FieldBatch } from "../store/field-batch.ts";
import { addAliases } from "./domains.ts";
import { bytesInRedis, makeRoom } from "./growth.ts";
import { importedAccount, type Turn } from "./turn.ts";

/** A write waits for this many accounts for each bucket, which makes the cost of a script call small beside theirs. */
const WRITTEN_PER_BUCKET = 24;
/** Addresses of indexed domains wait as strings too. */
const MAX_WAITING_ADDRESSES = 100_000;
/** A guess at the import's size is believed up to this multiple of what has arrived. */
const MAX_FORESIGHT = 128;

export async function loadAccounts(turn: Turn, parts: AsyncIterable<ImportAccountsRequest>) {
  let load: Load | undefined;
  try {
    for await (const part of parts) {
      load ??= new Load(turn, part);
      await load.add(part);
    }
    if (load === undefined || load.read === 0) throw badImport("the input holds no accounts");
    return await load.publish();
  } finally {
    // The sweep that follows a failure must not be overtaken by a write.
    await load?.writing.catch(() => undefined);
  }
}

/** One import's accounts. They are written under an id of their own, which readers ignore until it is published. */
class Load {
  read = 0;
  /** One batch is written while the next one fills. */
  writing = Promise.resolve();

  private readonly listing: Listing;
  /** The breach's earlier loads that stay. An account in one of them is a duplicate. */
  private readonly kept: number[];
  private id?: number;
  private batch = new FieldBatch();
  private spare?: FieldBatch;
  private addresses: string[] = [];
  private expected = 0;
  private added = 0;
  private unwrittenBytes = 0;

  constructor(
    private readonly turn: Turn,
    private readonly terms: Pick<ImportAccountsRequest, "breachName" | "replace" | "force" | "dryRun">,
  ) {
    const listing = turn.catalog.find(terms.breachName);
    if (listing === undefined) throw breachNotFound();
    this.listing = listing;
    this.kept = terms.replace ? [] : listing.loads;
  }

  async add({ accounts, accountLines, expectedAccounts }: ImportAccountsRequest): Promise<void> {
    const { turn } = this;
    turn.leaseLost.throwIfAborted();
    this.expected = Number(expectedAccounts) || this.expected;
    const indexed = turn.catalog.contents.domainLayouts;
    const enough = WRITTEN_PER_BUCKET * 2 ** Buckets.accounts(turn.redis, turn.catalog).bits;
    for (const text of accountLines === "" ? accounts : accounts.concat(accountLines.split("\n"))) {
      const account = importedAccount(text, ++this.read);
      this.batch.add(account);
      // A copy, since a slice would keep its whole message in memory.
      if (indexed.size > 0 && indexed.has(splitAddress(account)?.domain ?? ""))
        this.addresses.push(Buffer.from(account).toString());
      if (this.batch.size >= enough || this.batch.isFull) await this.writeBatch();
      if (this.addresses.length === MAX_WAITING_ADDRESSES) await this.writeAddresses();
    }
  }

  async publish() {
    await this.writeBatch();
    await this.writeAddresses();
    await this.writing;
    const { breach, loads } = this.listing;
    const total = BigInt(this.added) + (this.kept.length > 0 ? breach.pwnCount : 0n);
    if (loads.length > 0 && 2n * total < breach.pwnCount && !this.terms.force) {
      throw badImport(
        `the list has ${total} accounts, less than half of the ${breach.pwnCount} that it would replace, so it may be cut off. If that is intended, add --force`,
      );
    }
    if (this.added > 0 && this.id !== undefined) {
      const modifiedDate = loads.length > 0 ? latest(timestampNow(), breach.modifiedDate) : breach.modifiedDate;
      await this.turn.publish({
        listings: [{ breach: { ...breach, pwnCount: total, modifiedDate }, loads: [...this.kept, this.id] }],
        deadLoads: loads.filter((load) => !this.kept.includes(load)),
      });
    }
    return { read: BigInt(this.read), added: BigInt(this.added), duplicate: BigInt(this.read - this.added), total };
  }

  private async writeBatch(): Promise<void> {
    const { turn, batch } = this;
    if (batch.size === 0) return;
    await this.writing;
    const present = Buckets.accounts(turn.redis, turn.catalog);
    const size = { fields: batch.size, bytes: batch.bytes };
    if (this.terms.dryRun) {
      const added = await present.addBatch(batch, undefined, this.kept, turn.leaseLost);
      this.added += added;
      await turn.memory.reserve(present, (this.unwrittenBytes += (bytesInRedis(size) * added) / size.fields));
      batch.clear();
      return;
    }
    const later = Math.max(0, Math.min(this.expected, MAX_FORESIGHT * this.read) - this.read);
    const buckets = await makeRoom(turn, present, size, later);
    const written = buckets.addBatch(batch, await this.ownId(), this.kept, turn.leaseLost);
    this.inBackground(written.then((added) => void (this.added += added)));
    [this.batch, this.spare] = [this.spare ?? new FieldBatch(), batch];
    this.batch.clear();
  }

  private async writeAddresses(): Promise<void> {
    const addresses = this.addresses.splice(0);
    if (addresses.length === 0 || this.terms.dryRun) return;
    await this.writing;
    const id = await this.ownId();
    this.inBackground(
      addAliases(
        this.turn,
        addresses.map((address) => [address, id]),
        this.kept,
      ),
    );
  }

  private inBackground(write: Promise<void>): void {
    this.writing = write;
    // Its failure is thrown when the next write waits for it.
    write.catch(() => undefined);
  }

  private async ownId(): Promise<number> {
    return (this.id ??= await this.turn.allocate("load", 1));
  }
}
