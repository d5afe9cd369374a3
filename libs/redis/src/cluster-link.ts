import { type Redis as Client, Cluster, Command } from "ioredis";
import { type Link, type LinkEvents, loginOptions, nodeOptions, retryDelay } from "./link.ts";
import type { RedisAddress } from "./url.ts";

const SLOTS = 16_384;

/** How often the map of slots is read: always, and while a primary is away. */
const REFRESH_MS = 5000;
const SEARCH_MS = 250;

/**
 * To the primaries of a Redis Cluster. A command is sent again only after MOVED, ASK or TRYAGAIN, which say that it did
 * not run.
 */
export function linkToCluster(address: RedisAddress, name: string, events: LinkEvents): Link {
  const cluster = new Cluster(address.nodes, {
    lazyConnect: true,
    // Otherwise the client repeats a command whose connection broke, and one failed shard closes them all.
    retryDelayOnFailover: 0,
    retryDelayOnClusterDown: 0,
    enableReadyCheck: false,
    clusterRetryStrategy: retryDelay,
    clusterNodeRetryStrategy: retryDelay,
    slotsRefreshInterval: REFRESH_MS,
    // A certificate is for the name, not for its address.
    dnsLookup: (host, found) => found(null, host),
    redisOptions: { ...nodeOptions(address, name), enableReadyCheck: false },
  });

  // A node is connected at its first command, and those that follow at once must wait for that. Nothing else may wait.
  Object.defineProperty(cluster.options, "enableOfflineQueue", { get: () => cluster.status === "ready" });

  function connectionTo(owner: string | undefined): Client {
    const node = cluster.nodes().find(({ options }) => `${options.host ?? ""}:${options.port ?? ""}` === owner);
    if (node === undefined || cluster.status !== "ready") throw new Error("a slot has no primary");
    return node;
  }

  function primaries(): Client[] {
    const owners = new Set(Array.from({ length: SLOTS }, (_, slot) => cluster.slots[slot]?.[0]));
    return [...owners].map(connectionTo);
  }

  // KEYS would answer for one node, picked at random.
  cluster.keys = async (pattern) => (await Promise.all(primaries().map((node) => node.keys(pattern)))).flat();
  cluster.on("+node", manageSending);
  followFailures(cluster, events);
  return {
    client: cluster,
    connections: () => cluster.nodes(),
    primaries,
    primaryOf: (key) => connectionTo(cluster.slots[new Command("exists", [key]).getSlot()]?.[0]),
    logInAs(latest) {
      const login = loginOptions(latest);
      for (const options of [cluster.options.redisOptions ?? {}, ...cluster.nodes().map((node) => node.options)])
        Object.assign(options, login);
    },
  };
}

/**
 * Fails commands at once while a node is away, and otherwise sends those of one turn in one write. The client's own
 * pipelining fails a whole batch when a slot has moved.
 */
function manageSending(node: Client): void {
  const send = node.sendCommand.bind(node);
  node.sendCommand = (command, stream) => {
    if (node.status === "reconnecting" || node.status === "close") {
      command.reject(new Error("the node is away"));
      return command.promise;
    }
    if (node.status === "ready" && node.stream.writableCorked === 0) {
      const socket = node.stream;
      socket.cork();
      setImmediate(() => socket.uncork());
    }
    return send(command, stream);
  };
}

/** While a primary is away, looks for its successor. If no known node answers, it starts again from the URL's. */
function followFailures(cluster: Cluster, events: LinkEvents): void {
  let search: NodeJS.Timeout | undefined;

  function look(): void {
    search = undefined;
    if (cluster.status !== "ready") return;
    if (cluster.nodes("master").every(({ status }) => status === "ready" || status === "wait")) {
      events.ready();
      return;
    }
    cluster.refreshSlotsCache((error) => {
      if (error && cluster.status === "ready") cluster.disconnect(true);
      else keepLooking();
    });
  }

  function keepLooking(): void {
    search ??= setTimeout(look, SEARCH_MS).unref();
  }

  cluster.on("+node", (node: Client) =>
    node.on("error", (error) => {
      if (!cluster.nodes("master").includes(node)) return;
      events.failed(error);
      keepLooking();
    }),
  );
  cluster.on("error", (error: Error & { lastNodeError?: Error | null }) => events.failed(error.lastNodeError ?? error));
  cluster.on("ready", events.ready);
}
