import { hash, randomBytes } from "node:crypto";

export function randomHex(digits: number): string {
  return randomBytes(digits / 2).toString("hex");
}

/** Secrets are long and random, so a fast hash is as safe as a slow one. */
export function digestOf(secret: string): string {
  return hash("sha256", secret);
}

/** Tests a secret against a fixed list. Its time depends on the candidate's length alone. */
export function secretMatcher(secrets: readonly string[]): (candidate: string) => boolean {
  const known = secrets
    .filter((secret) => secret !== "")
    .map((secret) => Uint16Array.from(secret.split(""), (unit) => unit.charCodeAt(0)));
  return (candidate) => {
    let matches = 0;
    for (const secret of known) {
      let difference = secret.length ^ candidate.length;
      for (let i = 0; i < candidate.length; i++)
        difference |= candidate.charCodeAt(i) ^ (secret[i % secret.length] ?? 0);
      matches |= Number(difference === 0);
    }
    return matches === 1;
  };
}

export function bearerToken(authorization: string | undefined): string | undefined {
  return /^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1];
}

export function basicCredentials(authorization: string | undefined): { user: string; password: string } | undefined {
  const pair = Buffer.from(/^Basic +(\S+)$/i.exec(authorization ?? "")?.[1] ?? "", "base64").toString();
  const colon = pair.indexOf(":");
  return colon < 0 ? undefined : { user: pair.slice(0, colon), password: pair.slice(colon + 1) };
}
