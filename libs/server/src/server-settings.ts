import { isIP } from "node:net";
import { Redis, type RedisOptions } from "@hexad/redis";
import { type Environment, readSettings, type SettingsSchema, settingTypes as types } from "./settings.ts";

const port = types.integer(0, 65_535);

const network = types.text.refine((text) => {
  const [, address = "", bits = "0"] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  return isIP(address) !== 0 && Number(bits) <= (isIP(address) === 4 ? 32 : 128);
}, "must be IP addresses or CIDR ranges");

/** The settings of the process. */
export const serverSettings = {
  host: {
    name: "HEXAD_HOST",
    fallback: "127.0.0.1",
    type: types.text,
    doc: "The address that all three ports listen on.",
  },
  httpPort: {
    name: "HEXAD_HTTP_PORT",
    fallback: "8080",
    type: port,
    doc: "The plain API port: HTTP/1.1 and h2c. 0 picks a free one.",
  },
  httpsPort: {
    name: "HEXAD_HTTPS_PORT",
    fallback: "8443",
    type: port,
    doc: "The TLS API port, open only if there is a certificate. 0 picks a free one.",
  },
  opsPort: {
    name: "HEXAD_OPS_PORT",
    fallback: "9090",
    type: port,
    doc: "Serves `/healthz`, `/readyz` and `/metrics`. 0 picks a free one.",
  },
  tlsCert: {
    name: "HEXAD_TLS_CERT",
    type: types.text,
    doc: "A PEM file with the certificate and its chain, reloaded when it changes. `dev` makes its own.",
  },
  tlsKey: { name: "HEXAD_TLS_KEY", type: types.text, doc: "A PEM file with the certificate's private key." },
  requireHttps: {
    name: "HEXAD_REQUIRE_HTTPS",
    fallback: "true",
    type: types.boolean,
    doc: "Redirects plain REST calls to breach and passwords to HTTPS.",
  },
  trustedProxies: {
    name: "HEXAD_TRUSTED_PROXIES",
    type: types.list(network),
    doc: "Addresses or CIDR ranges whose `X-Forwarded-Proto` and `X-Forwarded-Host` are believed.",
  },
  clientTimeoutSeconds: {
    name: "HEXAD_CLIENT_TIMEOUT_SECONDS",
    fallback: "30",
    type: types.integer(1, 3600),
    doc: "How long a client has to send its headers, its body, or the next message of an import.",
  },
  logLevel: {
    name: "HEXAD_LOG_LEVEL",
    fallback: "info",
    type: types.oneOf("debug", "info", "warn", "error", "silent"),
    doc: "`debug`, `info`, `warn`, `error` or `silent`. At `info` each request has a line. `dev` defaults to `warn`.",
  },
} satisfies SettingsSchema;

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
    perService: true,
    type: types.url("redis", "rediss"),
    doc: "Redis 7.0 or later, or Valkey. `serve` needs it; without it `dev` runs its own.",
  },
  redisPrefix: {
    name: "HEXAD_REDIS_PREFIX",
    fallback: "hexad",
    type: types.matching(/^[\w.:-]{1,64}$/, "up to 64 letters, digits and _ . : -"),
    doc: "Keys are named `<prefix>:<service>:…`, so that installations can share a Redis.",
  },
  adminTokens: {
    name: "HEXAD_ADMIN_TOKEN",
    perService: true,
    type: types.list(types.matching(/^[!-~]+$/, "printable ASCII without spaces")),
    doc: "Opens the admin RPCs. A comma-separated list while rotating; commands send the first. `dev` makes one.",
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
} satisfies SettingsSchema;

export function connectServiceRedis(
  service: string,
  url: string,
  env: Environment,
  onChange?: RedisOptions["onChange"],
): Promise<Redis> {
  const { redisPrefix } = readSettings(commonSettings, env, service);
  return Redis.connect({ url, prefix: `${redisPrefix}:${service}:`, onChange });
}
