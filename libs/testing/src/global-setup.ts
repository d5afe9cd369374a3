import { messageOf } from "@hexad/errors";
import { ProgramUnavailable } from "@hexad/programs";
import { redisServerProgram, withConnection } from "@hexad/redis";
import { RedisContainer } from "@testcontainers/redis";
import { getContainerRuntimeClient } from "testcontainers";
import { LocalRedis } from "./redis.ts";
import { eventually } from "./wait.ts";

/** The oldest version that Hexad supports. */
const IMAGE = "redis:7.0";

/** Starts the Redis that tests share. It is a cluster of one node, which refuses any script that crosses hash slots. */
export default async function setup(): Promise<() => Promise<unknown>> {
  try {
    const redis = (await dockerAnswers()) ? await inContainer() : await asProcess();
    await withConnection(redis.url, async (client) => {
      await client.call("CLUSTER", "ADDSLOTSRANGE", 0, 16_383);
      await eventually(async () => (await client.cluster("INFO")).includes("cluster_state:ok"));
    });
    process.env.HEXAD_TEST_REDIS_URL = redis.url;
    return redis.stop;
  } catch (error) {
    if (!(error instanceof ProgramUnavailable)) throw error;
    process.env.HEXAD_TEST_REDIS_MISSING = messageOf(error);
    return () => Promise.resolve();
  }
}

function dockerAnswers(): Promise<boolean> {
  return getContainerRuntimeClient().then(
    () => true,
    () => false,
  );
}

async function inContainer() {
  const container = await new RedisContainer(IMAGE).withCommand(["redis-server", "--cluster-enabled", "yes"]).start();
  return { url: container.getConnectionUrl(), stop: () => container.stop() };
}

async function asProcess() {
  // Fetched here, once, and not by several tests at the same time.
  await redisServerProgram((message) => console.error(message));
  const redis = await LocalRedis.start({ cluster: true });
  return { url: redis.url, stop: () => redis[Symbol.asyncDispose]() };
}
