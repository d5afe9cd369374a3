import { hash } from "node:crypto";

export const MAX_ACCOUNT_LENGTH = 254;
const DOMAIN = /^[\p{L}\p{M}\p{N}_-]+(\.[\p{L}\p{M}\p{N}_-]+)*$/u;

/** Also undoes what copying through a document does unseen: invisible marks, and a curled apostrophe. */
function fold(text: string): string {
  if (/^[!-~]*$/.test(text)) return text.toLowerCase();
  return text
    .replace(/\p{Cf}/gu, "")
    .replaceAll("’", "'")
    .trim()
    .toLowerCase()
    .normalize();
}

/** An account as it is stored and searched, or undefined if the text is none. Dots and +tags are kept. */
export function normalAccount(text: string): string | undefined {
  if (text.length <= MAX_ACCOUNT_LENGTH && /^[!-@[-~]+$/.test(text)) return text;
  const account = fold(text);
  return account === "" || account.length > MAX_ACCOUNT_LENGTH || /\p{Cc}/u.test(account) ? undefined : account;
}

export function normalDomain(text: string): string | undefined {
  const domain = fold(text);
  return domain.length < MAX_ACCOUNT_LENGTH && DOMAIN.test(domain) ? domain : undefined;
}

/** The parts of an e-mail address; undefined for other accounts. */
export function splitAddress(account: string): { alias: string; domain: string } | undefined {
  const at = account.lastIndexOf("@");
  return at > 0 ? { alias: account.slice(0, at), domain: account.slice(at + 1) } : undefined;
}

/** SHA-1, because the hosted API's search by hash range uses it. */
export function accountDigest(account: string): string {
  return hash("sha1", account);
}

/** The first 32 bits of that digest. */
export function digestHead(account: string): number {
  const digest = hash("sha1", account, "binary");
  return (
    ((digest.charCodeAt(0) << 24) |
      (digest.charCodeAt(1) << 16) |
      (digest.charCodeAt(2) << 8) |
      digest.charCodeAt(3)) >>>
    0
  );
}
