import { CommandContext } from "@hexad/cli";
import { messageOf } from "@hexad/errors";
import type { Redis } from "@hexad/redis";
import type { Environment } from "@hexad/server";

/** One large key can take Redis much longer than a request may. */
const CONNECTION = { name: "hexad-backup", patienceMs: 120_000 };

/** Connects to the Redis of each service, for the length of `use`. */
export async function withEachRedis<T>(
  env: Environment,
  [service, ...others]: string[],
  use: (connections: Map<string, Redis>) => Promise<T>,
  connections = new Map<string, Redis>(),
): Promise<T> {
  if (service !== undefined) {
    const next = (redis: Redis) => withEachRedis(env, others, use, connections.set(service, redis));
    return new CommandContext(service, env).withRedis(next, CONNECTION);
  }
  try {
    return await use(connections);
  } catch (error) {
    if (!messageOf(error).includes("NOPERM")) throw error;
    const advice = "a service's own user cannot do this, so use one with the backup rule in docs/operations.md";
    throw new Error(`${messageOf(error)}; ${advice}`, { cause: error });
  }
}
