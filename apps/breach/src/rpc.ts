import { BreachService } from "@hexad/contracts/hexad/breach/v1/breach_pb";
import { type Handlers, implement, type Implementation } from "@hexad/server";
import { normalAccount, normalDomain, splitAddress } from "./accounts.ts";
import { byCodeUnit, onDomain } from "./catalog.ts";
import { accountMalformed, breachNotFound, domainMalformed } from "./errors.ts";
import type { Search } from "./search.ts";
import type { CatalogStore } from "./store/catalog-store.ts";
import type { Subscriber, Subscriptions } from "./subscriptions.ts";

export function breachRpcs(catalogs: CatalogStore, search: Search, subscriptions: Subscriptions): Implementation {
  function searchable(text: string, subscriber: Subscriber): string {
    const account = normalAccount(text);
    if (account === undefined) throw accountMalformed();
    subscriptions.checkReach(subscriber, splitAddress(account)?.domain);
    return account;
  }

  const handlers: Handlers<typeof BreachService, Subscriber> = {
    async searchAccount(request, { caller }) {
      const breaches = await search.breaches(searchable(request.account, caller), request);
      return { breaches: request.truncateResponse === false ? breaches : breaches.map(({ name }) => ({ name })) };
    },

    async searchPastes({ account }, { caller }) {
      return { pastes: await search.pastes(searchable(account, caller)) };
    },

    async searchDomain(request, { caller }) {
      const domain = normalDomain(request.domain);
      if (domain === undefined) throw domainMalformed();
      const exposure = [...(await subscriptions.searchDomain(caller, domain))].sort(([a], [b]) => byCodeUnit(a, b));
      return {
        aliases: exposure.map(([alias, breaches]) => ({ alias, breachNames: breaches.map(({ name }) => name) })),
      };
    },

    listSubscribedDomains: async (_, { caller }) => ({ domains: await subscriptions.domains(caller) }),

    getSubscription: (_, { caller }) => ({ subscription: subscriptions.status(caller) }),

    async listBreaches({ domain, isSpamList }) {
      const breaches = (await catalogs.current()).breaches.filter(onDomain(domain));
      return { breaches: breaches.filter((breach) => isSpamList === undefined || breach.isSpamList === isSpamList) };
    },

    async getBreach({ name }) {
      const listing = (await catalogs.current()).find(name.trim());
      if (listing === undefined) throw breachNotFound();
      return { breach: listing.breach };
    },

    async getLatestBreach() {
      const { latest } = await catalogs.current();
      if (latest === undefined) throw breachNotFound();
      return { breach: latest };
    },

    listDataClasses: async () => ({ dataClasses: (await catalogs.current()).dataClasses }),
  };
  return implement(BreachService, handlers);
}
