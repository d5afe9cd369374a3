import { hash, randomBytes } from "node:crypto";

export function randomHex(digits: number): string {
  return randomBytes(digits / 2).toString("hex");
}

/** Secrets are long and random, so a fast hash is as safe as a slow one. */
export function digestOf(secret: string): string {
  return hash("sha256", secret);
}

/** Tests a secret against a fixed list. It compares digests, so its timing says nothing about the secrets. */
export function secretMatcher(secrets: readonly string[]): (candidate: string) => boolean {
  const digests = new Set(secrets.map(digestOf));
  return (candidate) => digests.has(digestOf(candidate));
}

export function bearerToken(authorization: string | undefined): string | undefined {
  return /^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1];
}

export function basicCredentials(authorization: string | undefined): { user: string; password: string } | undefined {
  const pair = Buffer.from(/^Basic +(\S+)$/i.exec(authorization ?? "")?.[1] ?? "", "base64").toString();
  const colon = pair.indexOf(":");
  return colon < 0 ? undefined : { user: pair.slice(0, colon), password: pair.slice(colon + 1) };
}
