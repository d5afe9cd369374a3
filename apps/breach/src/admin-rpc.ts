import { AdminService } from "@hexad/contracts/hexad/breach/v1/admin_pb";
import { implement, type Implementation } from "@hexad/server";
import { accountDigest, normalAccount } from "./accounts.ts";
import { accountMalformed, badImport } from "./errors.ts";
import type { Importer } from "./importer.ts";
import type { CatalogStore } from "./store/catalog-store.ts";

export function adminRpcs(catalogs: CatalogStore, importer: Importer): Implementation {
  return implement(AdminService, {
    importCatalog: (parts, { signal }) => importer.importCatalog(committed(parts), signal),
    importAccounts: (parts, { signal }) => importer.importAccounts(committed(parts), signal),
    importPastes: (parts, { signal }) => importer.importPastes(committed(parts), signal),

    async remove({ breachNames, pastes }, { signal }) {
      await importer.remove(breachNames, pastes, signal);
      return {};
    },

    async setOptOut(request) {
      const account = normalAccount(request.account);
      if (account === undefined) throw accountMalformed();
      await catalogs.setOptOut(accountDigest(account), request.optedOut);
      return {};
    },

    async getStatus() {
      const { listings, pastes, optOuts } = (await catalogs.current()).contents;
      const loaded = listings.filter(({ loads }) => loads.length > 0);
      return {
        breaches: listings.length,
        breachesWithAccounts: loaded.length,
        accountBreachPairs: loaded.reduce((sum, { breach }) => sum + breach.pwnCount, 0n),
        pastes,
        optOuts: optOuts.size,
      };
    },
  });
}

/** Ends in an error unless the last part commits: a stream that was cut off can look as if it had ended. */
async function* committed<Part extends { commit: boolean }>(parts: AsyncIterable<Part>): AsyncGenerator<Part> {
  let commit = false;
  for await (const part of parts) {
    if (commit) throw badImport("a message came after the commit");
    commit = part.commit;
    yield part;
  }
  if (!commit) throw badImport("the import ended without a commit, so nothing was changed");
}
