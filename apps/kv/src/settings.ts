import { allowListType } from "@hexad/egress/setting";
import { commonSettings, type SettingsOf, type SettingsSchema, settingTypes as types } from "@hexad/service";

export const settings = {
  datacenters: {
    name: "HEXAD_KV_DATACENTERS",
    fallback: "dc1",
    type: types.list(types.matching(/^[a-z\d_-]{1,64}$/, "names of lower-case letters, digits, - and _")),
    doc: "The datacenters, each with its own keys and sessions. The first is the default. `dev` has `dc1,dc2`.",
  },
  nodeName: {
    name: "HEXAD_KV_NODE_NAME",
    fallback: "hexad",
    type: types.matching(/^[\w.-]{1,128}$/, "up to 128 letters, digits and _ . -"),
    doc: "The node of sessions that name none. Give every replica the same.",
  },
  defaultPolicy: {
    name: "HEXAD_KV_DEFAULT_POLICY",
    fallback: "deny",
    type: types.oneOf("deny", "allow"),
    doc: "What holds where no rule applies: `deny` or `allow`. Tokens and policies always need a rule.",
  },
  encryptionKeys: {
    name: "HEXAD_ENCRYPTION_KEY",
    secret: true,
    type: types.list(types.matching(/^.{16,}$/, "random secrets of at least 16 characters")),
    doc: "Encrypts [token secrets](kv-access.md#token-secrets), so that they can be shown again. A comma-separated list while rotating; the first encrypts. Without it, secrets are only hashed. `dev` and the chart make one.",
  },
  checkAllow: {
    name: "HEXAD_KV_CHECK_ALLOW",
    type: allowListType,
    doc: "The hosts and CIDR ranges, each with an optional port, that [health checks](kv-services.md#checks) may reach. Without it, none. `dev` allows loopback.",
  },
  loginAllow: {
    name: "HEXAD_KV_LOGIN_ALLOW",
    type: allowListType,
    doc: "The same for [auth methods](kv-access.md#logging-in): Kubernetes' API server, or an issuer of JWTs.",
  },
  redisUrl: {
    ...commonSettings.redisUrl,
    doc: "As above. Checks and auth methods cannot reach this Redis, or kv's etcd, whatever their lists allow.",
  },
  rpm: {
    name: "HEXAD_KV_RPM",
    type: types.integer(1, 60_000_000),
    doc: "Requests per minute for each token but the admin token. Renewing or destroying a session, updating a TTL check and deregistering a service are never limited.",
  },
  waitReplicas: {
    name: "HEXAD_KV_WAIT_REPLICAS",
    fallback: "0",
    type: types.integer(0, 100),
    doc: "How many Redis replicas must have a write, within a second, before it is acknowledged.",
  },
  etcdUrls: {
    name: "HEXAD_KV_ETCD_URLS",
    type: types.list(types.url("https", "http")),
    doc: "The members of an etcd 3.4 or later, with commas between. kv then [keeps all its data there](kv-etcd.md), and needs no Redis.",
  },
  etcdPrefix: {
    name: "HEXAD_KV_ETCD_PREFIX",
    fallback: "hexad/kv/",
    type: types.matching(/^[\w.:/-]{1,128}$/, "up to 128 letters, digits and _ . : / -"),
    doc: "What kv's keys in etcd start with, so that installations can share one. It gets a `/` at its end if it has none.",
  },
  etcdCa: {
    name: "HEXAD_KV_ETCD_CA",
    type: types.text,
    doc: "A PEM file of the CAs that signed etcd's certificates, in place of the public ones.",
  },
  etcdCert: { name: "HEXAD_KV_ETCD_CERT", type: types.text, doc: "A PEM file with the client certificate for etcd." },
  etcdKey: { name: "HEXAD_KV_ETCD_KEY", type: types.text, doc: "A PEM file with its private key." },
  etcdUser: { name: "HEXAD_KV_ETCD_USER", type: types.text, doc: "An etcd user who may read and write the prefix." },
  etcdPassword: { name: "HEXAD_KV_ETCD_PASSWORD", secret: true, type: types.text, doc: "That user's password." },
  etcdCompactionSeconds: {
    name: "HEXAD_KV_ETCD_COMPACTION_SECONDS",
    fallback: "300",
    type: types.integer(0, 86_400),
    doc: "kv drops etcd's history, for all of its users, once it is this old. Set 0 if etcd or another program does that.",
  },
  etcdMaxBytes: {
    name: "HEXAD_KV_ETCD_MAX_BYTES",
    fallback: String(256 << 20),
    type: types.integer(1, 2 ** 33),
    doc: "On etcd, every replica has all the data in memory. Past this size, new keys and longer values are refused.",
  },
  historySeconds: {
    name: "HEXAD_KV_HISTORY_SECONDS",
    fallback: "900",
    type: types.integer(1, 86_400),
    doc: "For how long, at least, deletions are remembered for blocking queries and watches.",
  },
  maxOperations: {
    name: "HEXAD_KV_MAX_TXN_OPERATIONS",
    fallback: "64",
    type: types.integer(1, 1024),
    doc: "Operations in one transaction.",
  },
  maxListKeys: {
    name: "HEXAD_KV_MAX_LIST_KEYS",
    fallback: "250000",
    type: types.integer(1, 10_000_000),
    doc: "Keys under a prefix that is read without paging.",
  },
  maxListBytes: {
    name: "HEXAD_KV_MAX_LIST_BYTES",
    fallback: String(128 << 20),
    type: types.integer(1, 2 ** 31 - 1),
    doc: "Bytes of keys and values under a prefix that is read without paging.",
  },
  maxDeleteKeys: {
    name: "HEXAD_KV_MAX_DELETE_KEYS",
    fallback: "100000",
    type: types.integer(1, 200_000),
    doc: "Keys in one recursive delete, during which the store takes no other write.",
  },
  maxCatalogBytes: {
    name: "HEXAD_KV_MAX_CATALOG_BYTES",
    fallback: String(32 << 20),
    type: types.integer(1, 2 ** 31 - 1),
    doc: "Bytes of services and checks in a datacenter, which every replica has in memory. An instance with a check takes about 700.",
  },
  maxWaiting: {
    name: "HEXAD_KV_MAX_WAITING",
    fallback: "50000",
    type: types.integer(1, 1_000_000),
    doc: "Blocked queries and watches on one replica.",
  },
} satisfies SettingsSchema;

export type Settings = SettingsOf<typeof settings>;
