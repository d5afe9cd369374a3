import { normalAccount, normalDomain } from "./accounts.ts";
import { accountMalformed, domainMalformed } from "./errors.ts";

export function requestedAccount(text: string): string {
  const account = normalAccount(text);
  if (account === undefined) throw accountMalformed();
  return account;
}

export function requestedDomain(text: string): string {
  const domain = normalDomain(text);
  if (domain === undefined) throw domainMalformed();
  return domain;
}
