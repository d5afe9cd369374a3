const URL_SHAPE = /^redis(s?)(?:\+(sentinel|cluster))?:\/\/(?:([^/?#]*)@)?([^/?#@]+)(\/[^?#]*)?(?:\?([^#]*))?$/;
const NODE_SHAPE = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d{1,5}))?$/i;

const TLS_PARAMETERS = ["ca", "cert", "key", "servername"];
const SENTINEL_PARAMETERS = ["sentinelUsername", "sentinelPassword"];

export interface NodeAddress {
  host: string;
  port: number;
}

/** What a Redis URL says. */
export interface RedisAddress {
  form: "single" | "sentinel" | "cluster";
  /** The server, the sentinels, or some of the cluster's nodes. */
  nodes: NodeAddress[];
  username?: string;
  password?: string;
  db: number;
  /** `ca`, `cert` and `key` are paths. */
  tls?: { ca?: string; cert?: string; key?: string; servername?: string };
  sentinel?: { name: string; username?: string; password?: string };
}

/** What it throws continues a sentence that starts with the setting's name, and never repeats the URL. */
export function parseRedisUrl(url: string): RedisAddress {
  const [matched, secure, kind, login = "", hosts = "", path = "", query = ""] = URL_SHAPE.exec(url) ?? [];
  if (matched === undefined) {
    throw new Error("must be a URL that starts with redis://, redis+sentinel:// or redis+cluster:// (rediss for TLS)");
  }
  const form = (kind ?? "single") as RedisAddress["form"];
  const nodes = hosts.split(",").map((host) => parseNode(host, form === "sentinel" ? 26_379 : 6379));
  if (form === "single" && nodes.length > 1) throw new Error("has several hosts, so it needs +sentinel or +cluster");

  const segments = path.split("/").filter(Boolean).map(decode);
  const name = form === "sentinel" ? segments.shift() : "";
  if (name === undefined) throw new Error("must have the primary's name as its path, as in /mymaster");
  const db = segments.join("/") || "0";
  if (!/^\d{1,5}$/.test(db)) throw new Error("must have a database's number at the end of its path, or nothing");
  if (form === "cluster" && db !== "0") throw new Error("names a database, but a cluster has only database 0");

  const given = parseQuery(query, [...(secure ? TLS_PARAMETERS : []), ...(name ? SENTINEL_PARAMETERS : [])]);
  const { sentinelUsername, sentinelPassword, ...tls } = given;
  if ("cert" in tls !== "key" in tls) throw new Error("must have both cert and key, or neither");
  const [username = "", ...password] = login.split(":");
  return {
    form,
    nodes,
    username: decode(username) || undefined,
    password: decode(password.join(":")) || undefined,
    db: Number(db),
    tls: secure ? tls : undefined,
    sentinel: name ? { name, username: sentinelUsername, password: sentinelPassword } : undefined,
  };
}

function parseNode(text: string, defaultPort: number): NodeAddress {
  const [, ipv6, name, port = defaultPort] = NODE_SHAPE.exec(text) ?? [];
  const host = ipv6 ?? name;
  if (host === undefined || Number(port) < 1 || Number(port) > 65_535)
    throw new Error("has a bad host or port; in a password, write / ? # and % as %2F %3F %23 and %25");
  return { host, port: Number(port) };
}

/** By hand, since URLSearchParams would turn a + in a password into a space. */
function parseQuery(query: string, known: string[]): Partial<Record<string, string>> {
  const pairs = query.split("&").filter(Boolean);
  return Object.fromEntries(
    pairs.map((pair) => {
      const [name = "", ...value] = pair.split("=");
      if (!known.includes(name))
        throw new Error(`has a parameter that its scheme lacks; it takes ${known.join(", ") || "none"}`);
      return [name, decode(value.join("="))];
    }),
  );
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new Error("has a bad escape; write % as %25");
  }
}
