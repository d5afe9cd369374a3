import { keyAdminHandlers } from "@hexad/auth";
import type { HexadService } from "@hexad/cli";
import { KeyService } from "@hexad/contracts/hexad/flows/v1/keys_pb";
import { implement } from "@hexad/server";
import { Accounts } from "./accounts.ts";
import { devSetup } from "./demo.ts";
import { flowsDialect } from "./rest.ts";
import { flowsRpcs } from "./rpc.ts";
import { settings } from "./settings.ts";
import { FlowStore } from "./store/flow-store.ts";

export const flows: HexadService<typeof settings> = {
  name: "flows",
  summary: "versioned flows and their test users",
  prefixes: ["/v2/flows"],
  settings,
  keyService: KeyService,
  dev: devSetup,

  async start(context) {
    const redis = await context.redis();
    const accounts = new Accounts(redis, context.settings.rpm, context.isAdminToken);
    return {
      rpcs: [flowsRpcs(new FlowStore(redis)), implement(KeyService, keyAdminHandlers(accounts.keys, accounts))],
      dialect: flowsDialect,
      authenticate: (headers) => accounts.authenticate(headers),
      keys: accounts.keys,
    };
  },
};
