import { BreachService } from "@hexad/contracts/hexad/breach/v1/breach_pb";
import { type Handlers, implement, type Implementation } from "@hexad/server";
import { accountDigest, splitAddress } from "./accounts.ts";
import { byCodeUnit, onDomain } from "./catalog.ts";
import { breachNotFound, prefixMalformed } from "./errors.ts";
import { requestedAccount, requestedDomain } from "./requested.ts";
import { listAliases, type Search } from "./search.ts";
import type { CatalogStore } from "./store/catalog-store.ts";
import { isTestKey, type Subscriber, type Subscriptions } from "./subscriptions.ts";

export function breachRpcs(catalogs: CatalogStore, search: Search, subscriptions: Subscriptions): Implementation {
  function searchable(text: string, subscriber: Subscriber): string {
    const account = requestedAccount(text);
    subscriptions.checkReach(subscriber, splitAddress(account)?.domain);
    return account;
  }

  const handlers: Handlers<typeof BreachService, Subscriber> = {
    async searchAccount(request, { caller }) {
      const breaches = await search.breaches(searchable(request.account, caller), request);
      return { breaches: request.truncateResponse === false ? breaches : breaches.map(({ name }) => ({ name })) };
    },

    async searchAccountRange(request, { caller }) {
      const { prefix } = request;
      if (!/^[\da-f]{6}$/i.test(prefix)) throw prefixMalformed();
      const found = await search.range(prefix.toLowerCase(), request, isTestKey(caller));
      const accounts = [...found].map(([account, breaches]) => ({
        hashSuffix: accountDigest(account).slice(prefix.length).toUpperCase(),
        websites: breaches.map(({ name }) => name),
      }));
      return { accounts: accounts.sort((a, b) => byCodeUnit(a.hashSuffix, b.hashSuffix)) };
    },

    async searchPastes({ account }, { caller }) {
      return { pastes: await search.pastes(searchable(account, caller)) };
    },

    async searchDomain({ domain }, { caller }) {
      return { aliases: listAliases(await subscriptions.searchDomain(caller, requestedDomain(domain))) };
    },

    generateDnsToken: ({ domainName }, { caller }) => ({
      txtRecordValue: subscriptions.dnsToken(caller, requestedDomain(domainName)),
    }),

    async verifyDnsToken({ domainName }, { caller }) {
      await subscriptions.verifyDomain(caller, requestedDomain(domainName));
      return {};
    },

    async removeSubscribedDomain({ domain }, { caller }) {
      await subscriptions.removeDomain(caller, requestedDomain(domain));
      return {};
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
