export { backupAclRule, serviceAclRule } from "./acl.ts";
export { batched, sharedRead } from "./batch.ts";
export { type HashField, type HashFields, Redis, type RedisOptions } from "./connection.ts";
export { isOutage } from "./errors.ts";
export { inspectRedis, type RedisProblem } from "./inspect.ts";
export { borrowManagedRedis, type ManagedRedis, runManagedRedis } from "./managed.ts";
export { defineScript, type Script } from "./script.ts";
export { redisServerProgram, spawnRedis, waitForRedis, withConnection } from "./server-process.ts";
export { parseRedisUrl, type RedisAddress } from "./url.ts";
