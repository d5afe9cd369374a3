import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, isIP, type Socket } from "node:net";
import { connect as connectTls, type ConnectionOptions } from "node:tls";
import { hasErrorCode, messageOf } from "@hexad/errors";
import { Redis as Client, type Cluster, type RedisOptions as ClientOptions } from "ioredis";
import type { RedisAddress } from "./url.ts";

export const CONNECT_LIMIT_MS = 3000;
const SENTINEL_LIMIT_MS = 1000;

/** A client, with what differs between the forms of Redis. */
export interface Link {
  readonly client: Client | Cluster;
  /** Every connection that can owe an answer. */
  connections(): Client[];
  /** One connection for each primary, or an error if one is not known. */
  primaries(): Client[];
  primaryOf(key: string): Client;
  /** Gives later connections this login, and the certificates that its files hold now. */
  logInAs(address: RedisAddress): void;
}

export interface LinkEvents {
  failed: (error: unknown) => void;
  ready: () => void;
}

export function retryDelay(attempt: number): number {
  return Math.min(50 * attempt, 500);
}

export function loginOptions({ username, password, tls, nodes, form, sentinel }: RedisAddress) {
  const host = form === "single" ? nodes[0]?.host : undefined;
  const secure = tls && { servername: host && isIP(host) === 0 ? host : undefined, ...readTlsFiles(tls) };
  return {
    username,
    password,
    tls: secure,
    ...(sentinel && { sentinelUsername: sentinel.username, sentinelPassword: sentinel.password, sentinelTLS: secure }),
  } satisfies ClientOptions;
}

/** What holds for a connection to a data node, in every form. */
export function nodeOptions(address: RedisAddress, name: string) {
  return {
    ...loginOptions(address),
    connectionName: name,
    disableClientInfo: true,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    connectTimeout: CONNECT_LIMIT_MS,
    disconnectTimeout: 100,
  } satisfies ClientOptions;
}

/** To one server, or to whichever the sentinels name as primary. */
export function linkToPrimary(address: RedisAddress, name: string, events: LinkEvents): Link {
  const { nodes, sentinel, db } = address;
  const options = nodeOptions(address, name);
  const client = new Client({
    ...options,
    ...(sentinel === undefined
      ? nodes[0]
      : {
          sentinels: nodes,
          name: sentinel.name,
          enableTLSForSentinelMode: options.tls !== undefined,
          sentinelCommandTimeout: SENTINEL_LIMIT_MS,
          sentinelRetryStrategy: retryDelay,
          sentinelReconnectStrategy: retryDelay,
          // Addresses that sentinels report of each other outlive their pods.
          updateSentinels: false,
          // A deposed primary goes on taking writes, all of which are lost, until it is told.
          failoverDetector: true,
        }),
    db,
    lazyConnect: true,
    enableOfflineQueue: false,
    enableAutoPipelining: true,
    retryStrategy: retryDelay,
    // After a failover the old primary is a replica, and the name may lead to the new one.
    reconnectOnError: (error) => error.message.startsWith("READONLY"),
  });
  client.on("error", events.failed).on("ready", events.ready);
  // The client adds its listener in a way that leaves Node queueing each reply for a later tick. This ends that.
  client.on("ready", () => client.stream.on("data", () => undefined));
  return {
    client,
    connections: () => [client],
    primaries: () => [client],
    primaryOf: () => client,
    logInAs: (latest) => void Object.assign(client.options, loginOptions(latest)),
  };
}

/** The client says only "Connection is closed" of a sentinel or a cluster that it cannot reach. This finds the cause. */
export async function explainFailure(address: RedisAddress, failure: string): Promise<string> {
  if (address.form === "single" || !failure.includes("Connection is closed")) return failure;
  const [{ host, port } = { host: "", port: 0 }] = address.nodes;
  let socket: Socket | undefined;
  try {
    socket = address.tls ? connectTls({ host, port, ...readTlsFiles(address.tls) }) : connect({ host, port });
    socket.on("error", () => undefined);
    await once(socket, address.tls ? "secureConnect" : "connect", { signal: AbortSignal.timeout(SENTINEL_LIMIT_MS) });
    return failure;
  } catch (error) {
    return hasErrorCode(error, "ABORT_ERR") ? `${host}:${port} does not answer` : messageOf(error);
  } finally {
    socket?.destroy();
  }
}

function readTlsFiles({ servername, ...files }: NonNullable<RedisAddress["tls"]>): ConnectionOptions {
  const contents = Object.entries(files).map(([name, path]): [string, Buffer] => {
    try {
      return [name, readFileSync(path)];
    } catch (error) {
      throw new Error(`the Redis URL's ${name} cannot be read: ${messageOf(error)}`, { cause: error });
    }
  });
  return { ...Object.fromEntries(contents), ...(servername && { servername }) };
}
