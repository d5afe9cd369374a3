import { randomUUID } from "node:crypto";
import { Redis } from "@hexad/redis";
import { missing } from "./needs.ts";

/** The settings for a part of the shared Redis that no other test uses. */
export function testRedisEnv(): { HEXAD_REDIS_URL: string; HEXAD_REDIS_PREFIX: string } {
  const url = process.env.HEXAD_TEST_REDIS_URL ?? missing(process.env.HEXAD_TEST_REDIS_MISSING ?? "there is no Redis");
  return { HEXAD_REDIS_URL: url, HEXAD_REDIS_PREFIX: randomUUID() };
}

/** Connections made from the same settings see the same keys, as two replicas do. */
export function connectTestRedis(env = testRedisEnv()): Promise<Redis> {
  return Redis.connect({ url: env.HEXAD_REDIS_URL, prefix: `${env.HEXAD_REDIS_PREFIX}:` });
}
