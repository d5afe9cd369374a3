import type { Breach, Paste } from "@hexad/contracts/hexad/breach/v1/resources_pb";
import { splitAddress } from "./accounts.ts";
import { byCodeUnit, onDomain } from "./catalog.ts";
import { newestFirst } from "./pastes.ts";
import { testRecords } from "./test-accounts.ts";

/** Breaches by alias. */
export type Exposure = Map<string, Breach[]>;

/** Who is in what, before any rule but opt-out hides something. Breaches come by title. */
export interface Records {
  breachesOf(account: string): Promise<Breach[]>;
  pastesOf(account: string): Promise<Paste[]>;
  /** By account, for those whose digest starts with these lower-case hex digits. */
  inRange(prefix: string): Promise<Map<string, Breach[]>>;
  /** With `scanning`, a domain without an index is looked for among all accounts, until that signal aborts. */
  exposureOf(domain: string, scanning?: AbortSignal): Promise<Exposure>;
}

export interface AccountFilter {
  domain: string;
  includeUnverified?: boolean;
}

/** The rules on what a search may show. They are the same for imported and test accounts. */
export class Search {
  private readonly test: Records | undefined;

  constructor(
    private readonly stored: Records,
    /** Undefined while test accounts are off. */
    readonly testDomain: string | undefined,
  ) {
    this.test = testDomain === undefined ? undefined : testRecords(testDomain);
  }

  async breaches(account: string, filter: AccountFilter): Promise<Breach[]> {
    return (await this.recordsFor(splitAddress(account)?.domain).breachesOf(account)).filter(shownBy(filter));
  }

  /** What `breaches` gives for each account in a range of digests. */
  async range(prefix: string, filter: AccountFilter, onlyTestAccounts: boolean): Promise<Map<string, Breach[]>> {
    const stored = onlyTestAccounts ? [] : [...(await this.stored.inRange(prefix))];
    const real = stored.filter(([account]) => this.recordsFor(splitAddress(account)?.domain) === this.stored);
    return narrow(new Map([...real, ...((await this.test?.inRange(prefix)) ?? [])]), shownBy(filter));
  }

  /** The operator sees sensitive breaches too. */
  async inspect(account: string): Promise<Breach[]> {
    const breaches = await this.recordsFor(splitAddress(account)?.domain).breachesOf(account);
    return breaches.filter(({ isRetired }) => !isRetired);
  }

  async pastes(account: string): Promise<Paste[]> {
    return newestFirst(await this.recordsFor(splitAddress(account)?.domain).pastesOf(account));
  }

  /** A domain's owner sees sensitive breaches too. */
  async exposure(domain: string, scanning?: AbortSignal): Promise<Exposure> {
    return narrow(await this.recordsFor(domain).exposureOf(domain, scanning), ({ isRetired }) => !isRetired);
  }

  private recordsFor(domain: string | undefined): Records {
    return (domain === this.testDomain ? this.test : undefined) ?? this.stored;
  }
}

function shownBy({ domain, includeUnverified = true }: AccountFilter): (breach: Breach) => boolean {
  const isOnDomain = onDomain(domain);
  return (breach) =>
    !breach.isSensitive && !breach.isRetired && (breach.isVerified || includeUnverified) && isOnDomain(breach);
}

/** By alias, each with the names of its breaches. */
export function listAliases(exposure: Exposure): { alias: string; breachNames: string[] }[] {
  return [...exposure]
    .sort(([a], [b]) => byCodeUnit(a, b))
    .map(([alias, breaches]) => ({ alias, breachNames: breaches.map(({ name }) => name) }));
}

/** Keeps the wanted breaches, and the aliases that still have one. */
export function narrow(exposure: Exposure, wanted: (breach: Breach) => boolean): Exposure {
  const narrowed: Exposure = new Map();
  for (const [alias, breaches] of exposure) {
    if (breaches.some(wanted)) narrowed.set(alias, breaches.filter(wanted));
  }
  return narrowed;
}

/** A domain's size for its subscription: the addresses that are in more than spam lists. */
export function billableSize(exposure: Exposure): number {
  return [...exposure.values()].filter((breaches) => breaches.some(({ isSpamList }) => !isSpamList)).length;
}
