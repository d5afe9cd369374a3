import { readFile } from "node:fs/promises";
import { createSecureContext, type SecureContextOptions } from "node:tls";
import { messageOf } from "@hexad/errors";
import type { Logger } from "pino";

const RELOAD_INTERVAL_MS = 1000;

export interface IdentityFiles {
  cert: string;
  key: string;
}

type Identity = SecureContextOptions & IdentityFiles;

export async function readIdentity(files: IdentityFiles): Promise<Identity> {
  try {
    const [cert, key] = await Promise.all([readFile(files.cert, "utf8"), readFile(files.key, "utf8")]);
    if (cert === "" || key === "") throw new Error("a file is empty");
    const identity = { cert, key, minVersion: "TLSv1.2" } as const;
    createSecureContext(identity);
    return identity;
  } catch (error) {
    throw new Error(`HEXAD_TLS_CERT and HEXAD_TLS_KEY are not a certificate and its key: ${messageOf(error)}`, {
      cause: error,
    });
  }
}

/** Polls, because Kubernetes swaps mounted secrets in a way that file watches miss. A bad pair leaves the old in use. */
export function watchIdentity(files: IdentityFiles, first: Identity, use: (identity: Identity) => void, log: Logger) {
  let current = first;
  let complaint: string | undefined;
  async function reload(): Promise<void> {
    try {
      const latest = await readIdentity(files);
      complaint = undefined;
      if (latest.cert === current.cert && latest.key === current.key) return;
      use((current = latest));
      log.info("the TLS certificate was reloaded");
    } catch (error) {
      if (complaint !== messageOf(error)) log.warn((complaint = messageOf(error)));
    }
  }
  return setInterval(() => void reload(), RELOAD_INTERVAL_MS).unref();
}
