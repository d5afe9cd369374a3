import { timestampNow } from "@bufbuild/protobuf/wkt";
import { splitAddress } from "../accounts.ts";
import { latest } from "../catalog-entry.ts";
import { Buckets } from "../store/buckets.ts";
import type { Turn } from "./turn.ts";

/** Deletes an account wherever it is stored, and takes it off the counts of its breaches. */
export async function eraseAccount(turn: Turn, account: string): Promise<{ breaches: number; pastes: number }> {
  const { redis, catalog } = turn;
  const [accounts, pasted] = [Buckets.accounts(redis, catalog), Buckets.pastes(redis, catalog)];
  const breaches = catalog.breachesOf(await accounts.get(account));
  const pastes = await turn.catalogs.pastes(await pasted.get(account));

  // Buckets that a killed import left behind may hold a copy.
  await turn.sweeper.dropLayouts();
  const address = splitAddress(account);
  const layout = address && catalog.contents.domainLayouts.get(address.domain);
  if (address && layout) await Buckets.aliases(redis, address.domain, layout).delete(address.alias);
  await pasted.delete(account);
  await accounts.delete(account);

  // The fence also shows that the buckets were the present ones.
  await turn.publish({
    listings: breaches.map((breach) => ({
      breach: { ...breach, pwnCount: breach.pwnCount - 1n, modifiedDate: latest(timestampNow(), breach.modifiedDate) },
      loads: catalog.find(breach.name)?.loads ?? [],
    })),
  });
  return { breaches: breaches.length, pastes: pastes.length };
}
