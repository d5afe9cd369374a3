import { type Redis, sharedRead } from "@hexad/redis";
import { notReplicated } from "../errors.ts";

/** Well below the silence after which the connection counts as lost. */
const WAIT_MS = 1000;

/** Called after a write. It resolves when the write may be acknowledged. */
export type Confirm = () => Promise<void> | undefined;

/** WAIT covers all that its connection wrote before, so concurrent writes share one. */
export function replicaConfirmation(redis: Redis, replicas: number): Confirm {
  if (replicas === 0) return () => undefined;
  return sharedRead(async () => {
    const confirmed = await redis.call((client) => client.wait(replicas, WAIT_MS));
    if (confirmed < replicas) throw notReplicated(confirmed, replicas);
  });
}

/** No key of ours expires, so only the policies that take any key could drop one. */
export async function refuseEviction(redis: Redis): Promise<void> {
  const policy = /^maxmemory_policy:(allkeys-\S+)/m.exec(await redis.call((client) => client.info("memory")))?.[1];
  if (policy === undefined) return;
  throw new Error(`kv's Redis may evict keys and locks (${policy}); set its maxmemory-policy to noeviction`);
}
