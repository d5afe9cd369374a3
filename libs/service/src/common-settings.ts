import { messageOf } from "@hexad/errors";
import { parseRedisUrl } from "@hexad/redis";
import { type SettingsSchema, settingTypes as types } from "./settings.ts";

const redisUrl = types.text.superRefine((url, context) => {
  try {
    parseRedisUrl(url);
  } catch (error) {
    context.addIssue(messageOf(error));
  }
});

/** The settings that every service and its commands have. */
export const commonSettings = {
  dataDir: {
    name: "HEXAD_DATA_DIR",
    fallback: ".hexad",
    type: types.text,
    doc: "Holds the password hashes and, for `dev`, its Redis, certificates and secrets.",
  },
  redisUrl: {
    name: "HEXAD_REDIS_URL",
    secret: true,
    perService: true,
    type: redisUrl,
    doc: "Redis 7.0 or later, or Valkey: [one server, Sentinel or Cluster](operations.md#redis). `serve` needs it, except for kv on etcd; without it `dev` runs its own.",
  },
  redisPrefix: {
    name: "HEXAD_REDIS_PREFIX",
    fallback: "hexad",
    type: types.matching(/^[\w.:-]{1,64}$/, "up to 64 letters, digits and _ . : -"),
    doc: "Keys are named `<prefix>:<service>:…`, so that installations can share a Redis.",
  },
  acceptedRedisProblems: {
    name: "HEXAD_REDIS_ACCEPT",
    perService: true,
    type: types.list(types.oneOf("not_persistent", "not_synced", "evicts_locks")),
    doc: "[Problems of Redis](operations.md#durability) that you accept, such as `not_persistent`. They raise no warning or alert.",
  },
  adminTokens: {
    name: "HEXAD_ADMIN_TOKEN",
    secret: true,
    perService: true,
    type: types.list(types.matching(/^[!-~]+$/, "printable ASCII without spaces")),
    doc: "Opens the admin RPCs. A comma-separated list while rotating; commands send the first. `dev` makes one.",
  },
  digestKey: {
    name: "HEXAD_DIGEST_KEY",
    secret: true,
    perService: true,
    type: types.matching(/^.{16,}$/, "a random secret of at least 16 characters"),
    doc: "Keys the digests that stand in for people's addresses. Never change it, and keep it apart from Redis and its backups. `dev` and the chart make one.",
  },
  publicUrl: {
    name: "HEXAD_PUBLIC_URL",
    perService: true,
    type: types.url("https", "http"),
    doc: "The address that clients use: the base of links and redirects. Without it, the address in the request.",
  },
  url: {
    name: "HEXAD_URL",
    perService: true,
    type: types.url("https", "http"),
    doc: "The server that commands talk to. Without it, the `dev` of the data directory.",
  },
  urlCa: {
    name: "HEXAD_URL_CA",
    perService: true,
    type: types.text,
    doc: "A PEM file of the CAs that commands trust at that address, in place of the public ones.",
  },
  urlCert: {
    name: "HEXAD_URL_CERT",
    perService: true,
    type: types.text,
    doc: "A PEM file with the client certificate that commands show there.",
  },
  urlKey: { name: "HEXAD_URL_KEY", perService: true, type: types.text, doc: "A PEM file with its private key." },
} satisfies SettingsSchema;
