import { messageOf } from "@hexad/errors";
import { inspectRedis, isOutage, memoryUsage, type Redis, type RedisProblem } from "@hexad/redis";
import { connectServiceRedis, type Environment, RESTORE_MARK, withoutAccepted } from "@hexad/service";
import type { Logger } from "pino";
import { Gauge, type Registry } from "prom-client";

const CHECK_INTERVAL_MS = 15_000;

type Problem = Omit<RedisProblem, "id"> & { id: string };

const HALF_RESTORED: Problem = {
  id: "half_restored",
  severity: "fatal",
  message: "Redis holds a restore that has not finished; wait for it, or run `hexad restore --replace` again",
};

/** Connects services to their Redis, and keeps logs and metrics told of its state. */
export class RedisHealthMonitor {
  private readonly up: Gauge<"service">;
  private readonly problems: Gauge<"service" | "problem">;
  private readonly memory: Gauge<"service">;
  private readonly inDoubt = new Set<string>();
  private readonly away = new Set<string>();
  private readonly known = new Map<string, Problem[]>();

  constructor(
    private readonly env: Environment,
    registry: Registry,
    private readonly onStop: (step: () => unknown) => void,
  ) {
    const registers = [registry];
    this.up = new Gauge({
      name: "hexad_redis_up",
      help: "Whether every primary of the service's Redis answers.",
      labelNames: ["service"],
      registers,
    });
    this.memory = new Gauge({
      name: "hexad_redis_memory_usage_ratio",
      help: "The share of its maxmemory that the fullest primary of the service's Redis uses.",
      labelNames: ["service"],
      registers,
    });
    this.problems = new Gauge({
      name: "hexad_redis_problem",
      help: "1 while a setting of the service's Redis can lose data.",
      labelNames: ["service", "problem"],
      registers,
    });
  }

  /** Whether a service's Redis holds half of a restore, or may, as it has not been checked since it came. Its "not found" would be wrong. */
  isInDoubt(service: string): boolean {
    return this.inDoubt.has(service);
  }

  /** Throws if Redis has a fatal problem. One that is away is no failure, and is checked when it is back. */
  async connect(service: string, url: () => string, log: Logger): Promise<Redis> {
    let onBack = (): void => undefined;
    const redis = await connectServiceRedis(service, url, this.env, (failure) => {
      this.setUp(service, failure === undefined);
      log.warn(failure === undefined ? "Redis is back" : `Redis is away: ${failure}`);
      if (failure === undefined) onBack();
    });
    this.onStop(() => redis.close());

    this.inDoubt.add(service);
    let known = await this.check(service, redis, []);
    const fatal = known.find(({ severity }) => severity === "fatal");
    if (fatal) throw new Error(`${service} cannot start: ${fatal.message}`);
    for (const { message } of known) log.warn(message);

    const recheck = async () => {
      const before = known.map(({ id }) => id);
      try {
        known = await this.check(service, redis, known);
        for (const { id, message } of known) if (!before.includes(id)) log.warn(message);
      } catch (error) {
        this.inDoubt.delete(service);
        log.warn(`the check of Redis failed: ${messageOf(error)}`);
      }
    };
    onBack = () => {
      this.inDoubt.add(service);
      void recheck();
    };
    const timer = setInterval(() => void recheck(), CHECK_INTERVAL_MS).unref();
    this.onStop(() => clearInterval(timer));
    return redis;
  }

  /** For a service that keeps only rate limits there, so that nothing about this Redis stops it or loses data. */
  async connectForLimits(service: string, url: () => string, log: Logger): Promise<Redis> {
    const redis = await connectServiceRedis(service, url, this.env, (failure) =>
      log.warn(failure === undefined ? "Redis is back" : `Redis is away, so no rate limit applies: ${failure}`),
    );
    this.onStop(() => redis.close());
    return redis;
  }

  stateOf(service: string): { redisAway: boolean; problems: string[] } {
    return {
      redisAway: this.away.has(service),
      problems: this.known.get(service)?.map(({ message }) => message) ?? [],
    };
  }

  private setUp(service: string, isUp: boolean): void {
    this.up.set({ service }, Number(isUp));
    if (isUp) this.away.delete(service);
    else this.away.add(service);
  }

  private async check(service: string, redis: Redis, known: Problem[]): Promise<Problem[]> {
    try {
      const found: Problem[] = withoutAccepted(await inspectRedis(redis), service, this.env);
      this.memory.set({ service }, await memoryUsage(redis));
      const isSound = found.every(({ severity }) => severity !== "fatal");
      if (isSound && (await redis.call((client) => client.exists(redis.key(RESTORE_MARK))))) found.push(HALF_RESTORED);
      if (found.includes(HALF_RESTORED)) this.inDoubt.add(service);
      else this.inDoubt.delete(service);
      this.setUp(service, true);
      this.known.set(service, found);
      for (const { id } of known) this.problems.set({ service, problem: id }, 0);
      for (const { id } of found) this.problems.set({ service, problem: id }, 1);
      return found;
    } catch (error) {
      if (!isOutage(error)) throw error;
      this.setUp(service, false);
      return known;
    }
  }
}
