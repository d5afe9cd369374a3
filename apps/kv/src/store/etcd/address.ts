import { readFileSync } from "node:fs";
import { messageOf } from "@hexad/errors";
import type { EtcdOptions } from "@hexad/etcd";
import type { Settings } from "../../settings.ts";
import { HEAD, Keyspace } from "./layout.ts";

export interface EtcdAddress extends EtcdOptions {
  keyspace: Keyspace;
}

/** Undefined unless the settings choose etcd. */
export function etcdAddressOf(settings: Settings): EtcdAddress | undefined {
  const { etcdUrls: urls, etcdCa: ca, etcdCert: cert, etcdKey: key, etcdUser: user, etcdPassword: password } = settings;
  if (urls === undefined) return undefined;
  if ((cert === undefined) !== (key === undefined))
    throw new Error("set both HEXAD_KV_ETCD_CERT and HEXAD_KV_ETCD_KEY");
  if ((user === undefined) !== (password === undefined))
    throw new Error("set both HEXAD_KV_ETCD_USER and HEXAD_KV_ETCD_PASSWORD");
  for (const [name, file] of Object.entries({ CA: ca, CERT: cert, KEY: key })) {
    if (file === undefined) continue;
    if (urls.some((url) => url.startsWith("http:")))
      throw new Error(`HEXAD_KV_ETCD_${name} is set, so every URL in HEXAD_KV_ETCD_URLS must start with https://`);
    try {
      readFileSync(file);
    } catch (error) {
      throw new Error(`HEXAD_KV_ETCD_${name} cannot be read: ${messageOf(error)}`, { cause: error });
    }
  }
  return { ...etcdAddress(urls, settings.etcdPrefix), ca, cert, key, user, password: () => settings.etcdPassword };
}

/** The prefix gets a slash at its end, or "one" would take the keys of "one-more" for its own. */
export function etcdAddress(urls: string[], prefix: string): EtcdAddress {
  const keyspace = new Keyspace(prefix.endsWith("/") ? prefix : `${prefix}/`);
  return { urls, keyspace, probeKey: keyspace.key(HEAD) };
}
