import { freePort } from "@hexad/programs";
import { withConnection } from "@hexad/redis";
import { selfSigned } from "./certificate.ts";
import { LocalRedis, type LocalRedisOptions } from "./local-redis.ts";
import { TempDir } from "./temp-dir.ts";
import { eventually } from "./wait.ts";

const SLOTS = 16_384;
const PRIMARIES = 3;
const PRIMARY_NAME = "hexad";

export interface GroupOptions {
  /** TLS with client certificates, and a password. */
  secure?: boolean;
  /** How long a primary is silent before it is replaced. Without it, none is, and a cluster has no replicas. */
  failoverMs?: number;
  /** Further lines for every data node's configuration. */
  settings?: LocalRedisOptions["settings"];
}

/** Real redis-server processes that act as one Redis: a cluster, or a primary and its replica behind sentinels. */
export class RedisGroup {
  url = "";
  /** Those that hold data. */
  readonly nodes: LocalRedis[] = [];
  private readonly sentinels: LocalRedis[] = [];
  private readonly files = new TempDir();

  static async start(form: "cluster" | "sentinel", options: GroupOptions = {}): Promise<RedisGroup> {
    const group = new RedisGroup();
    try {
      const login = options.secure ? { tls: await selfSigned(group.files, "redis"), password: "group-secret" } : {};
      const node = { ...login, settings: { appendonly: "yes", "repl-diskless-sync-delay": 0, ...options.settings } };
      await (form === "cluster" ? group.formCluster(node, options) : group.formSentinel(node, options));
      return group;
    } catch (error) {
      await group[Symbol.asyncDispose]();
      throw error;
    }
  }

  /** The node that takes writes to a key now. */
  primaryOf(key: string): Promise<LocalRedis> {
    const takes = (node: LocalRedis) => node.command("PERSIST", key).then(() => node);
    return eventually(() => Promise.any(this.nodes.map(takes)).catch(() => undefined));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const part of [...this.sentinels, ...this.nodes, this.files]) await part[Symbol.asyncDispose]();
  }

  private async formCluster(node: LocalRedisOptions, { failoverMs }: GroupOptions): Promise<void> {
    const busPorts: number[] = [];
    for (let n = 0; n < PRIMARIES * (failoverMs ? 2 : 1); n++) {
      const bus = { "cluster-enabled": "yes", "cluster-port": await freePort() };
      const timing = { "cluster-node-timeout": failoverMs ?? 60_000, "repl-ping-replica-period": 1 };
      busPorts.push(bus["cluster-port"]);
      this.nodes.push(await LocalRedis.start({ ...node, settings: { ...bus, ...timing, ...node.settings } }));
    }
    const [primaries, replicas] = [this.nodes.slice(0, PRIMARIES), this.nodes.slice(PRIMARIES)];
    const firstSlot = (n: number) => Math.round((n * SLOTS) / PRIMARIES);
    for (const [n, primary] of primaries.entries()) {
      await primary.command("CLUSTER", "SET-CONFIG-EPOCH", n + 1);
      await primary.command("CLUSTER", "ADDSLOTSRANGE", firstSlot(n), firstSlot(n + 1) - 1);
    }
    // Each meets each, which is quicker than gossip.
    for (const [n, one] of this.nodes.entries()) {
      for (const [m, other] of this.nodes.slice(0, n).entries())
        await one.command("CLUSTER", "MEET", "127.0.0.1", other.port, busPorts[m] ?? 0);
    }
    for (const [n, replica] of replicas.entries()) {
      const id = String(await primaries[n]?.command("CLUSTER", "MYID"));
      await eventually(() => replica.command("CLUSTER", "REPLICATE", id).catch(() => false));
    }
    for (const replica of replicas) await until(replica, ["INFO"], /master_link_status:up/);
    for (const one of this.nodes) {
      await until(one, ["CLUSTER", "INFO"], /cluster_state:ok/);
      await until(one, ["CLUSTER", "NODES"], new RegExp(`(slave [^]*){${replicas.length}}`));
    }
    this.url = groupUrl("cluster", primaries);
  }

  private async formSentinel(node: LocalRedisOptions, { failoverMs }: GroupOptions): Promise<void> {
    const primary = await LocalRedis.start(node);
    this.nodes.push(primary);
    const replica = await LocalRedis.start(node);
    this.nodes.push(replica);
    await replica.command("REPLICAOF", "127.0.0.1", primary.port);
    await until(replica, ["INFO"], /master_link_status:up/);

    const { password } = node;
    const set = ["down-after-milliseconds", failoverMs ?? 600_000, "failover-timeout", 3000];
    for (let n = 0; n < 3; n++) {
      const sentinel = await LocalRedis.start({ ...node, settings: {}, sentinel: true });
      this.sentinels.push(sentinel);
      // In one round trip, or its first look at the primary would lack the password.
      await withConnection(sentinel.url, (client) =>
        Promise.all([
          client.call("SENTINEL", "MONITOR", PRIMARY_NAME, "127.0.0.1", primary.port, 2),
          client.call("SENTINEL", "SET", PRIMARY_NAME, ...set, ...(password ? ["auth-pass", password] : [])),
        ]),
      );
    }
    for (const sentinel of failoverMs ? this.sentinels : []) await until(sentinel, ["INFO"], /slaves=1,sentinels=3/);
    this.url =
      groupUrl("sentinel", this.sentinels, `/${PRIMARY_NAME}`) + (password ? `&sentinelPassword=${password}` : "");
  }
}

function until(redis: LocalRedis, [command, ...args]: [string, ...string[]], pattern: RegExp) {
  return eventually(async () => pattern.test(String(await redis.command(command, ...args))));
}

/** The first member's URL, with the form and every member's address. */
function groupUrl(form: string, members: LocalRedis[], path = ""): string {
  const hosts = members.map(({ port }) => `127.0.0.1:${port}`).join(",");
  return (members[0]?.url ?? "").replace("://", `+${form}://`).replace(/127\.0\.0\.1:\d+/, hosts + path);
}
