import { keyAdminHandlers } from "@hexad/auth";
import type { HexadService } from "@hexad/cli";
import { KeyService } from "@hexad/contracts/hexad/breach/v1/keys_pb";
import { messageOf } from "@hexad/errors";
import { isOutage } from "@hexad/redis";
import { implement } from "@hexad/server";
import { adminRpcs } from "./admin-rpc.ts";
import { addCommands } from "./commands.ts";
import { devSetup } from "./demo.ts";
import { Importer } from "./importer.ts";
import { breachDialect, LOOKUP_PATH } from "./rest.ts";
import { breachRpcs } from "./rpc.ts";
import { Search } from "./search.ts";
import { settings } from "./settings.ts";
import { CatalogStore } from "./store/catalog-store.ts";
import { StoredRecords } from "./store/stored-records.ts";
import { Sweeper } from "./store/sweeper.ts";
import { Subscriptions } from "./subscriptions.ts";

export const breach: HexadService<typeof settings> = {
  name: "breach",
  summary: "import or remove breaches, accounts and pastes, and manage opt-outs",
  prefixes: ["/api/"],
  strayPaths: LOOKUP_PATH,
  httpsOnly: true,
  settings,
  keyService: KeyService,
  commands: addCommands,
  dev: devSetup,

  async start(context) {
    const { testAccounts, testDomain, acceptableUseUrl } = context.settings;
    const redis = await context.redis();
    const catalogs = new CatalogStore(redis);
    await catalogs.current().catch((error: unknown) => {
      // An outage passes, and the service starts without Redis. Data from a later release does not.
      if (!isOutage(error)) throw error;
    });

    const sweeper = new Sweeper(redis, catalogs, (error) =>
      context.log.warn(`the clean-up stopped: ${messageOf(error)}`),
    );
    const importer = new Importer(redis, catalogs, sweeper);
    const search = new Search(new StoredRecords(redis, catalogs), testAccounts ? testDomain : undefined);
    const subscriptions = new Subscriptions(redis, search, importer, context.settings, context.isAdminToken);
    return {
      rpcs: [
        breachRpcs(catalogs, search, subscriptions),
        adminRpcs(catalogs, importer, search),
        implement(KeyService, keyAdminHandlers(subscriptions.keys, subscriptions)),
      ],
      dialect: breachDialect(acceptableUseUrl),
      requireUserAgent: true,
      authenticate: (headers) => subscriptions.authenticate(headers),
      keys: subscriptions.keys,
      stop: () => sweeper.stop(),
    };
  },
};
