// Backups are encrypted in the age format, so the `age` program opens them too.
import { Decrypter, Encrypter, generateX25519Identity, identityToRecipient } from "age-encryption";
import { damaged } from "./archive.ts";

type Bytes = AsyncIterable<Uint8Array>;

export type Encryption = Record<"encrypt" | "decrypt", (bytes: Bytes) => Bytes>;

/** Takes public keys, and throws for one that is not. */
function encrypterFor(recipients: string[]): (plain: Bytes) => Bytes {
  const encrypter = new Encrypter();
  for (const recipient of recipients) {
    try {
      encrypter.addRecipient(recipient);
    } catch {
      // It is not repeated, since it may be the secret key.
      throw new Error("--recipient takes a public key that starts with age1, as `age-keygen -y` prints it");
    }
  }
  return async function* (plain) {
    yield* await encrypter.encrypt(ReadableStream.from(plain));
  };
}

/** Takes the text of a file that `age-keygen` wrote, which may hold several keys. */
export function decrypterFor(identityFile: string): (encrypted: Bytes) => Bytes {
  const decrypter = new Decrypter();
  try {
    const identities = identityFile.match(/(?<=^\s*)AGE-SECRET-KEY-\S+/gm) ?? [""];
    for (const identity of identities) decrypter.addIdentity(identity);
  } catch {
    throw new Error("--identity takes a file with a line that starts with AGE-SECRET-KEY-, as `age-keygen` writes it");
  }
  return async function* (encrypted) {
    let readFailure: Error | undefined;
    async function* watched(): Bytes {
      try {
        yield* encrypted;
      } catch (error) {
        throw (readFailure = error as Error);
      }
    }
    const plain = await decrypter.decrypt(ReadableStream.from(watched())).catch((error: unknown) => {
      throw readFailure ?? cannotOpen(error);
    });
    try {
      yield* plain;
    } catch {
      throw readFailure ?? damaged();
    }
  };
}

/** Adds a key that only this process ever has, so that it can check what it wrote without any of the secret keys. */
export async function checkableEncryption(recipients: string[]): Promise<Encryption> {
  const identity = await generateX25519Identity();
  return {
    encrypt: encrypterFor([...recipients, await identityToRecipient(identity)]),
    decrypt: decrypterFor(identity),
  };
}

function cannotOpen(cause: unknown): Error {
  return new Error("that identity does not open the file: it was encrypted for another, or not at all, or is damaged", {
    cause,
  });
}
