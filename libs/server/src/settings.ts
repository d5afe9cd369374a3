import { isIP } from "node:net";
import { type SettingsSchema, settingTypes as types } from "@hexad/service";

/** Under this, an idle process would count as full. */
export const MIN_LIMIT_MEGABYTES = 256;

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
    doc: "The address that all three ports listen on. `::` is every address, of IPv4 and IPv6.",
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
  tlsClientCa: {
    name: "HEXAD_TLS_CLIENT_CA",
    type: types.text,
    doc: "A PEM file of CAs, reloaded when it changes. The TLS port then takes only clients with a certificate from one.",
  },
  requireHttps: {
    name: "HEXAD_REQUIRE_HTTPS",
    fallback: "true",
    type: types.boolean,
    doc: "Redirects plain REST calls to breach and passwords to HTTPS.",
  },
  trustedProxies: {
    name: "HEXAD_TRUSTED_PROXIES",
    type: types.list(network),
    doc: "Addresses or CIDR ranges whose `X-Forwarded-Proto`, `-Host` and `-For` are believed.",
  },
  clientTimeoutSeconds: {
    name: "HEXAD_CLIENT_TIMEOUT_SECONDS",
    fallback: "30",
    type: types.integer(1, 3600),
    doc: "How long a client has to send its headers, its body, or the next message of an import.",
  },
  keepAliveSeconds: {
    name: "HEXAD_KEEP_ALIVE_SECONDS",
    fallback: "75",
    type: types.integer(1, 86_400),
    doc: "How long an idle HTTP/1.1 connection is kept. It must be longer than a proxy's own time, so that the proxy closes it first.",
  },
  maxConnectionAgeSeconds: {
    name: "HEXAD_MAX_CONNECTION_AGE_SECONDS",
    type: types.integer(1, 86_400),
    doc: "After about this long an HTTP/2 connection gets GOAWAY, so that gRPC clients spread over new replicas.",
  },
  drainDelaySeconds: {
    name: "HEXAD_DRAIN_DELAY_SECONDS",
    fallback: "0",
    type: types.integer(0, 3600),
    doc: "For how long after SIGTERM `/readyz` fails while new requests are still served.",
  },
  drainTimeoutSeconds: {
    name: "HEXAD_DRAIN_TIMEOUT_SECONDS",
    fallback: "10",
    type: types.integer(1, 3600),
    doc: "How long requests in progress then have to finish.",
  },
  memoryLimitMb: {
    name: "HEXAD_MEMORY_LIMIT_MB",
    type: types.integer(MIN_LIMIT_MEGABYTES, 1 << 20),
    doc: "The MiB that the process sheds load to stay within. Without it, the container's limit or the machine's memory.",
  },
  maxRequests: {
    name: "HEXAD_MAX_REQUESTS",
    fallback: "2048",
    type: types.integer(1, 1_000_000),
    doc: "Calls that one replica works on at once; more are shed. Blocked queries and watches do not count.",
  },
  maxConnections: {
    name: "HEXAD_MAX_CONNECTIONS",
    type: types.integer(1, 1_000_000),
    doc: "Connections on both API ports; more are closed at once. Without it, 16 for each MiB of the memory limit.",
  },
  maxConnectionsPerClient: {
    name: "HEXAD_MAX_CONNECTIONS_PER_CLIENT",
    type: types.integer(1, 1_000_000),
    doc: "The same for one address that is no trusted proxy.",
  },
  authFailuresPerMinute: {
    name: "HEXAD_AUTH_FAILURES_PER_MINUTE",
    fallback: "300",
    type: types.integer(1, 1_000_000_000),
    doc: "Bad credentials from one address, after which further bad ones get a slow 429. Good ones always work.",
  },
  tracesEndpoint: {
    name: "OTEL_EXPORTER_OTLP_ENDPOINT",
    type: types.url("http", "https"),
    doc: "An OpenTelemetry collector's OTLP/HTTP address, such as `http://collector:4318`. Without it, no traces.",
  },
  tracePercent: {
    name: "HEXAD_TRACE_PERCENT",
    fallback: "100",
    type: types.integer(0, 100),
    doc: "The share of requests without a `traceparent` that are traced. The others follow their parent.",
  },
  logLevel: {
    name: "HEXAD_LOG_LEVEL",
    fallback: "info",
    type: types.oneOf("debug", "info", "warn", "error", "silent"),
    doc: "`debug`, `info`, `warn`, `error` or `silent`. At `info` each request has a line. `dev` defaults to `warn`.",
  },
} satisfies SettingsSchema;
