import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { freePort } from "@hexad/programs";
import { Redis, redisServerProgram, spawnRedis, waitForRedis } from "@hexad/redis";
import { missing, needProgram } from "./needs.ts";
import { TempDir } from "./temp-dir.ts";

/** The settings for a part of the shared Redis that no other test uses. */
export function testRedisEnv(): { HEXAD_REDIS_URL: string; HEXAD_REDIS_PREFIX: string } {
  const url = process.env.HEXAD_TEST_REDIS_URL ?? missing(process.env.HEXAD_TEST_REDIS_MISSING ?? "there is no Redis");
  return { HEXAD_REDIS_URL: url, HEXAD_REDIS_PREFIX: randomUUID() };
}

/** Connections made from the same settings see the same keys, as two replicas do. */
export function connectTestRedis(env = testRedisEnv()): Promise<Redis> {
  return Redis.connect({ url: env.HEXAD_REDIS_URL, prefix: `${env.HEXAD_REDIS_PREFIX}:` });
}

interface LocalRedisOptions {
  cluster?: boolean;
  /** Every write is on the disk before it is acknowledged. */
  durable?: boolean;
}

/** A redis-server of one test's own, to kill, pause or fill. */
export class LocalRedis {
  readonly url: string;
  private readonly directory = new TempDir();
  private child?: ChildProcess;

  private constructor(private readonly settings: { port: number } & Record<string, string | number>) {
    this.url = `redis://127.0.0.1:${settings.port}`;
  }

  static async start({ cluster, durable }: LocalRedisOptions = {}): Promise<LocalRedis> {
    const redis = new LocalRedis({
      port: await freePort(),
      ...(cluster && { "cluster-enabled": "yes", "cluster-port": await freePort() }),
      ...(durable && { appendonly: "yes", appendfsync: "always" }),
    });
    await redis.restart();
    return redis;
  }

  async restart(): Promise<void> {
    await this.kill();
    const child = await spawnRedis(await needProgram(redisServerProgram()), this.directory.path, this.settings);
    this.child = child;
    await waitForRedis(this.url, this.directory.path, () => child.exitCode === null);
  }

  signal(signal: NodeJS.Signals): void {
    this.child?.kill(signal);
  }

  async kill(): Promise<void> {
    if (this.child?.kill("SIGKILL")) await once(this.child, "exit");
    this.child = undefined;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.kill();
    await this.directory[Symbol.asyncDispose]();
  }
}
