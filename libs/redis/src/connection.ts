import { messageOf } from "@hexad/errors";
import { Redis as Client, type RedisCommander } from "ioredis";
import { isReply, translateFailure } from "./errors.ts";
import type { Script } from "./script.ts";

/** How long Redis may owe an answer before it counts as away. */
const SILENCE_LIMIT_MS = 3000;
const SILENCE_CHECKS = 12;

type Argument = string | number | Buffer;

export interface RedisOptions {
  url: string;
  /** Starts every key, as in "hexad:breach:". */
  prefix: string;
  /** Told once each time Redis goes away, with the cause, and once without when it is back. */
  onChange?: (failure?: string) => void;
}

/**
 * A connection that fails fast, with UNAVAILABLE, while Redis is away, and reconnects by itself. It never sends a
 * command twice, so a write that fails may or may not have happened.
 */
export class Redis {
  private constructor(
    private readonly client: Client,
    private readonly watch: NodeJS.Timeout,
    private readonly url: string,
    private readonly prefix: string,
  ) {}

  /** Resolves after the first attempt to connect, unless Redis itself refuses the credentials. */
  static async connect({ url, prefix, onChange }: RedisOptions): Promise<Redis> {
    const client = new Client(url, {
      lazyConnect: true,
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      maxRetriesPerRequest: 0,
      enableAutoPipelining: true,
      connectTimeout: SILENCE_LIMIT_MS,
      disconnectTimeout: 100,
      retryStrategy: (attempt) => Math.min(50 * attempt, 500),
      // After a failover the old primary is a replica, and the name may lead to the new one.
      reconnectOnError: (error) => error.message.startsWith("READONLY"),
    });
    const watch = hangUpOnSilence(client);
    const state: { failure?: unknown } = {};
    client.on("error", (error: unknown) => {
      if (state.failure === undefined) onChange?.(messageOf(error));
      state.failure = error;
    });
    client.on("ready", () => {
      if (state.failure !== undefined) onChange?.();
      state.failure = undefined;
    });
    // While Redis loads its data, the client's own promise waits for as long as that takes.
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, SILENCE_LIMIT_MS);
      const settled = () => {
        clearTimeout(timer);
        resolve();
      };
      client.connect().then(settled, settled);
    });
    const redis = new Redis(client, watch, url, prefix);
    if (isReply(state.failure) && /WRONGPASS|NOAUTH/.test(state.failure.message)) {
      redis.close();
      throw new Error("Redis refused the user name or password; check the Redis URL");
    }
    return redis;
  }

  /** The full name of a key. Only the first {braces} in it choose the hash slot, so put users' text after them. */
  key(name: string): string {
    return this.prefix + name;
  }

  /** Sends a command. Those of one event-loop turn share a round trip. */
  call<Reply>(command: (client: RedisCommander) => Promise<Reply>): Promise<Reply> {
    return command(this.client).catch(rethrow);
  }

  run<Reply>(script: Script<Reply>, keys: string[], args: Argument[] = []): Promise<Reply> {
    return this.evaluate("call", script, keys, args);
  }

  /** As `run`, but every string in the reply is a Buffer. */
  runForBytes<Reply>(script: Script<Reply>, keys: string[], args: Argument[] = []): Promise<Reply> {
    return this.evaluate("callBuffer", script, keys, args);
  }

  /** A second connection to the same keys, for commands that block. None may block for as long as 3 seconds. */
  another(): Promise<Redis> {
    return Redis.connect({ url: this.url, prefix: this.prefix });
  }

  private async evaluate<Reply>(send: "call" | "callBuffer", script: Script<Reply>, keys: string[], args: Argument[]) {
    // One array, since spreading a long one overflows the stack.
    const values = [...keys, ...args];
    try {
      return (await this.client[send]("evalsha", [script.sha, keys.length, ...values])) as Reply;
    } catch (error) {
      if (!isReply(error) || !error.message.startsWith("NOSCRIPT")) rethrow(error);
      return (await this.call((client) => client[send]("eval", [script.source, keys.length, ...values]))) as Reply;
    }
  }

  close(): void {
    clearInterval(this.watch);
    this.client.disconnect();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

/** It counts checks and not time, unlike the client's own socketTimeout, so a pause of ours is not blamed on Redis. */
function hangUpOnSilence(client: Client): NodeJS.Timeout {
  let heard = 0;
  let silentChecks = 0;
  return setInterval(() => {
    const owed = client.commandQueue.length > 0;
    silentChecks = owed && client.stream.bytesRead === heard ? silentChecks + 1 : 0;
    heard = owed ? client.stream.bytesRead : -1;
    if (silentChecks === SILENCE_CHECKS) client.stream.destroy(new Error(`no answer for ${SILENCE_LIMIT_MS} ms`));
  }, SILENCE_LIMIT_MS / SILENCE_CHECKS).unref();
}

function rethrow(error: unknown): never {
  throw translateFailure(error);
}
