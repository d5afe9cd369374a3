import { Redis, type RedisOptions, type RedisProblem } from "@hexad/redis";
import { commonSettings } from "./common-settings.ts";
import type { ServiceDefinition } from "./definition.ts";
import { type Environment, readSettings } from "./settings.ts";

/** A key of a service that exists from the start of a restore to its end. */
export const RESTORE_MARK = "restoring";

/** Whether the service keeps its data in Redis, with these settings. */
export function keepsDataInRedis({ stores, replacesRedis }: ServiceDefinition, env: Environment): boolean {
  return stores.includes("redis") && !(replacesRedis !== undefined && env[replacesRedis]?.trim());
}

/** What all of a service's Redis keys start with. */
export function servicePrefix(service: string, env: Environment): string {
  return `${readSettings(commonSettings, env, service).redisPrefix}:${service}:`;
}

export function connectServiceRedis(
  service: string,
  url: RedisOptions["url"],
  env: Environment,
  onChange?: RedisOptions["onChange"],
): Promise<Redis> {
  return Redis.connect({ url, prefix: servicePrefix(service, env), onChange });
}

/** Leaves out the problems that HEXAD_REDIS_ACCEPT names. */
export function withoutAccepted(problems: RedisProblem[], service: string, env: Environment): RedisProblem[] {
  const accepted: string[] = readSettings(commonSettings, env, service).acceptedRedisProblems ?? [];
  return problems.filter(({ id }) => !accepted.includes(id));
}
