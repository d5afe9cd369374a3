import type { Breach, Paste } from "@hexad/contracts/hexad/breach/v1/resources_pb";
import { splitAddress } from "./accounts.ts";
import { onDomain } from "./catalog.ts";
import { newestFirst } from "./pastes.ts";
import { testRecords } from "./test-accounts.ts";

/** Breaches by alias. */
export type Exposure = Map<string, Breach[]>;

/** Who is in what, before any rule but opt-out hides something. Breaches come by title. */
export interface Records {
  breachesOf(account: string): Promise<Breach[]>;
  pastesOf(account: string): Promise<Paste[]>;
  exposureOf(domain: string): Promise<Exposure>;
}

export interface AccountFilter {
  domain: string;
  includeUnverified?: boolean;
}

/** The rules on what a search may show. They are the same for imported and test accounts. */
export class Search {
  constructor(
    private readonly stored: Records,
    /** Undefined while test accounts are off. */
    readonly testDomain: string | undefined,
  ) {}

  async breaches(account: string, { domain, includeUnverified = true }: AccountFilter): Promise<Breach[]> {
    const breaches = await this.recordsFor(splitAddress(account)?.domain).breachesOf(account);
    return breaches
      .filter(
        ({ isSensitive, isRetired, isVerified }) => !isSensitive && !isRetired && (isVerified || includeUnverified),
      )
      .filter(onDomain(domain));
  }

  async pastes(account: string): Promise<Paste[]> {
    return newestFirst(await this.recordsFor(splitAddress(account)?.domain).pastesOf(account));
  }

  /** A domain's owner sees sensitive breaches too. */
  async exposure(domain: string): Promise<Exposure> {
    return narrow(await this.recordsFor(domain).exposureOf(domain), ({ isRetired }) => !isRetired);
  }

  private recordsFor(domain: string | undefined): Records {
    return domain !== undefined && domain === this.testDomain ? testRecords : this.stored;
  }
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
