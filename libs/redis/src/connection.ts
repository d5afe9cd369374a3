import { messageOf } from "@hexad/errors";
import { type Redis as Client, Command, type RedisCommander } from "ioredis";
import { linkToCluster } from "./cluster-link.ts";
import { isReply, translateFailure } from "./errors.ts";
import { CONNECT_LIMIT_MS, explainFailure, type Link, linkToPrimary } from "./link.ts";
import type { Script } from "./script.ts";
import { parseRedisUrl, type RedisAddress } from "./url.ts";

/** How long Redis may owe an answer before it counts as away. */
const SILENCE_LIMIT_MS = 3000;
const SILENCE_CHECKS = 12;

/** Failures to connect that will not pass by themselves. */
const MISTAKES = [
  { sign: /WRONGPASS|NOAUTH/, message: "Redis refused the user name or password; check the Redis URL" },
  { sign: /cluster support disabled/, message: "Redis is not a cluster; take +cluster out of its URL" },
  { sign: /DB index is out of range/, message: "Redis has no database of that number; check the Redis URL" },
];

type Argument = string | number | Buffer;

export type HashField = [key: string, field: string];
export type HashFields = [key: string, ...fields: string[]];

export interface RedisOptions {
  /** One server, sentinels or a cluster: see url.ts. A function is asked for the login again after a failure to connect. */
  url: string | (() => string);
  /** Starts every key, as in "hexad:breach:". */
  prefix: string;
  /** What CLIENT LIST calls the connection. The default is the prefix. */
  name?: string;
  /** How long Redis may owe an answer, where a command can take longer than a request may. */
  patienceMs?: number;
  /** Told once each time Redis goes away, with the cause, and once without when it is back. */
  onChange?: (failure?: string) => void;
}

/**
 * A connection that fails fast, with UNAVAILABLE, while Redis is away, and reconnects by itself. It never sends a
 * command twice, so a write that fails may or may not have happened.
 */
export class Redis {
  private constructor(
    private readonly link: Link,
    private readonly watch: NodeJS.Timeout,
    private readonly options: RedisOptions,
    readonly form: RedisAddress["form"],
  ) {}

  /** Resolves after the first attempt to connect, unless Redis itself refuses the credentials. */
  static async connect(options: RedisOptions): Promise<Redis> {
    const { url, prefix, onChange, name = prefix, patienceMs = SILENCE_LIMIT_MS } = options;
    const latestAddress = () => parseRedisUrl(typeof url === "string" ? url : url());
    const address = latestAddress();
    let failure: string | undefined;
    // In a chain, so that "back" cannot overtake a cause that is still being looked for.
    let told = Promise.resolve();
    const tell = (why?: string) => {
      if (onChange) told = told.then(async () => onChange(why && (await explainFailure(address, why))));
    };
    let attempted!: () => void;
    const firstAttempt = new Promise<void>((resolve) => (attempted = resolve));
    const link: Link = (address.form === "cluster" ? linkToCluster : linkToPrimary)(address, name, {
      failed(error) {
        if (failure === undefined) tell(messageOf(error));
        failure = messageOf(error);
        attempted();
        try {
          link.logInAs(latestAddress());
        } catch {
          // A certificate's file is being replaced, and is read again after the next failure.
        }
      },
      ready() {
        if (failure !== undefined) tell();
        failure = undefined;
      },
    });
    const redis = new Redis(link, hangUpOnSilence(link, patienceMs), options, address.form);
    // While Redis loads its data, the client's own promise waits for as long as that takes.
    const timer = setTimeout(attempted, CONNECT_LIMIT_MS);
    link.client.connect().then(attempted, attempted);
    await firstAttempt;
    clearTimeout(timer);
    await told;
    const mistake = MISTAKES.find(({ sign }) => sign.test(failure ?? ""));
    if (mistake === undefined) return redis;
    redis.close();
    throw new Error(mistake.message);
  }

  /** The full name of a key. Only the first {braces} in it choose the hash slot, so put users' text after them. */
  key(name: string): string {
    return this.options.prefix + name;
  }

  /** Sends a command. Those of one event-loop turn share a round trip. */
  call<Reply>(command: (client: RedisCommander) => Promise<Reply>): Promise<Reply> {
    return command(this.link.client).catch(rethrow);
  }

  /** For a command without a key, which a cluster would send to any node: it goes to the primary of `key`. */
  async callAt<Reply>(key: string, command: (node: RedisCommander) => Promise<Reply>): Promise<Reply> {
    try {
      return await command(this.link.primaryOf(key));
    } catch (error) {
      rethrow(error);
    }
  }

  /** The same, to every primary. */
  async callEach<Reply>(command: (node: RedisCommander) => Promise<Reply>): Promise<Reply[]> {
    try {
      return await Promise.all(this.link.primaries().map(command));
    } catch (error) {
      rethrow(error);
    }
  }

  run<Reply>(script: Script<Reply>, keys: string[], args: Argument[] = []): Promise<Reply> {
    return this.evaluate("call", script, keys, args);
  }

  /** As `run`, but every string in the reply is a Buffer. */
  runForBytes<Reply>(script: Script<Reply>, keys: string[], args: Argument[] = []): Promise<Reply> {
    return this.evaluate("callBuffer", script, keys, args);
  }

  /**
   * As `runForBytes`, for a script that already holds the work of a whole turn. It does not wait for other commands to
   * share its round trip, and so may overtake them.
   */
  runBatch<Reply>(script: Script<Reply>, keys: string[], args: Argument[]): Promise<Reply> {
    return (this.sendNow("evalsha", [script.sha, keys.length, ...keys, ...args]) as Promise<Reply>).catch(
      (error: unknown) => (isUnknownScript(error) ? this.runForBytes(script, keys, args) : rethrow(error)),
    );
  }

  /** HGET for each, in one write. One server runs them in order. Like `runBatch`, they may overtake other commands. */
  readFields(wanted: HashField[]): Promise<(string | null)[]> {
    return this.sendTogether<Buffer | null>("hget", wanted).then(asTexts, rethrow);
  }

  /** The same with HMGET, which reads the fields of one hash at one moment. */
  readHashes(wanted: HashFields[]): Promise<(string | null)[][]> {
    return this.sendTogether<(Buffer | null)[]>("hmget", wanted).then((hashes) => hashes.map(asTexts), rethrow);
  }

  /** A second connection to the same keys, for commands that block. None may block for as long as 3 seconds. */
  another(patienceMs = this.options.patienceMs): Promise<Redis> {
    return Redis.connect({ ...this.options, patienceMs, onChange: undefined });
  }

  private sendTogether<Reply>(name: string, commands: string[][]): Promise<Reply[]> {
    const { client } = this.link;
    // A cluster's connections cork themselves. There is no stream before the first attempt to connect.
    const socket = "stream" in client ? (client.stream as Client["stream"] | undefined) : undefined;
    socket?.cork();
    const replies = commands.map((args) => this.sendNow(name, [...args]) as Promise<Reply>);
    socket?.uncork();
    return Promise.all(replies);
  }

  private sendNow(name: string, args: Argument[]): Promise<unknown> {
    // The constructor would flatten the arguments, which costs more than all else about the command.
    const command = new Command(name);
    command.args = args;
    command.stringifyArguments();
    this.link.client.sendCommand(command);
    return command.promise;
  }

  private async evaluate<Reply>(send: "call" | "callBuffer", script: Script<Reply>, keys: string[], args: Argument[]) {
    // One array, since spreading a long one overflows the stack.
    const values = [...keys, ...args];
    try {
      return (await this.link.client[send]("evalsha", [script.sha, keys.length, ...values])) as Reply;
    } catch (error) {
      if (!isUnknownScript(error)) rethrow(error);
      return (await this.call((client) => client[send]("eval", [script.source, keys.length, ...values]))) as Reply;
    }
  }

  close(): void {
    clearInterval(this.watch);
    this.link.client.disconnect();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

/** It counts checks and not time, unlike the client's own socketTimeout, so a pause of ours is not blamed on Redis. */
function hangUpOnSilence(link: Link, limitMs: number): NodeJS.Timeout {
  const owing = new WeakMap<Client, { heard: number; silentChecks: number }>();
  function check(connection: Client): void {
    if (connection.commandQueue.length === 0) {
      owing.delete(connection);
      return;
    }
    const heard = connection.stream.bytesRead;
    const before = owing.get(connection);
    const silentChecks = before?.heard === heard ? before.silentChecks + 1 : 0;
    owing.set(connection, { heard, silentChecks });
    if (silentChecks < SILENCE_CHECKS) return;
    owing.delete(connection);
    connection.stream.destroy(new Error(`no answer for ${limitMs} ms`));
  }
  return setInterval(() => link.connections().forEach(check), limitMs / SILENCE_CHECKS).unref();
}

function asTexts(values: (Buffer | null)[]): (string | null)[] {
  return values.map((value) => value?.toString() ?? null);
}

function isUnknownScript(error: unknown): boolean {
  return isReply(error) && error.message.startsWith("NOSCRIPT");
}

function rethrow(error: unknown): never {
  throw translateFailure(error);
}
