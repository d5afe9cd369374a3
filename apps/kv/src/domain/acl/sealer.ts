import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { derivedFrom } from "@hexad/service";

/** What stands for a secret that cannot be shown, as in Consul. */
export const HIDDEN = "<hidden>";

const CIPHER = "aes-256-gcm";
const [NONCE_BYTES, TAG_BYTES] = [12, 16];

/** Encrypts secrets under the first of HEXAD_ENCRYPTION_KEY's keys, and decrypts them under any. */
export class Sealer {
  private readonly keys: () => { id: string; key: Buffer }[];

  constructor(secrets: () => string[] | undefined) {
    const derive = (secret: string, purpose: string, bytes: number) =>
      Buffer.from(hkdfSync("sha256", secret, "", `hexad kv ${purpose}`, bytes));
    this.keys = derivedFrom(secrets, (latest = []) =>
      latest.map((it) => ({ id: derive(it, "key id", 6).toString("hex"), key: derive(it, "sealing", 32) })),
    );
  }

  get isRotating(): boolean {
    return this.keys().length > 1;
  }

  /** Undefined without a key. It opens only for the same `owner`, so it cannot be moved to another record. */
  seal(secret: string, owner: string): string | undefined {
    const [first] = this.keys();
    if (first === undefined) return undefined;
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, first.key, nonce).setAAD(Buffer.from(owner));
    const encrypted = Buffer.concat([cipher.update(secret), cipher.final()]);
    return `${first.id}.${Buffer.concat([nonce, cipher.getAuthTag(), encrypted]).toString("base64url")}`;
  }

  /** Undefined if no key opens it. */
  open(sealed: string | undefined, owner: string): string | undefined {
    const [id, text = ""] = sealed?.split(".") ?? [];
    const key = this.keys().find((known) => known.id === id)?.key;
    if (key === undefined) return undefined;
    const bytes = Buffer.from(text, "base64url");
    try {
      const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(owner)).setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
    } catch {
      return undefined;
    }
  }

  /** The same secret under the first key. Undefined if it is under that already, or cannot be opened. */
  reseal(sealed: string | undefined, owner: string): string | undefined {
    const secret = sealed?.startsWith(`${this.keys()[0]?.id ?? ""}.`) ? undefined : this.open(sealed, owner);
    return secret === undefined ? undefined : this.seal(secret, owner);
  }
}
