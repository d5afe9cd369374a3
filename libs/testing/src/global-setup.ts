import { messageOf } from "@hexad/errors";
import { ProgramUnavailable } from "@hexad/programs";
import { redisServerProgram, withConnection } from "@hexad/redis";
import { dockerAnswers } from "./docker.ts";
import { startTestEtcd } from "./local-etcd.ts";
import { LocalRedis } from "./local-redis.ts";
import { RedisGroup } from "./redis-groups.ts";
import { addServiceUsers } from "./redis-users.ts";
import { eventually } from "./wait.ts";

/** The oldest version that Hexad supports. */
const IMAGE = "redis:7.0";

/** Starts the Redis that tests share, in the form that HEXAD_TEST_REDIS names, and with HEXAD_TEST_ETCD an etcd. */
export default async function setup(): Promise<() => Promise<unknown>> {
  try {
    const form = process.env.HEXAD_TEST_REDIS;
    const redis = form ? await asGroup(form) : await asLoneNode();
    process.env.HEXAD_TEST_REDIS_URL = redis.url;
    if (!process.env.HEXAD_TEST_ETCD) return redis.stop;
    const etcd = await startTestEtcd();
    process.env.HEXAD_TEST_ETCD_URLS = etcd.urls;
    return () => Promise.all([redis.stop(), etcd[Symbol.asyncDispose]()]);
  } catch (error) {
    if (!(error instanceof ProgramUnavailable)) throw error;
    process.env.HEXAD_TEST_REDIS_MISSING = messageOf(error);
    return () => Promise.resolve();
  }
}

/** As in production: TLS, client certificates, and a user for each service that can reach no other's keys. */
async function asGroup(form: string) {
  if (form !== "cluster" && form !== "sentinel") throw new Error("HEXAD_TEST_REDIS must be cluster or sentinel");
  await redisServerProgram((message) => console.error(message));
  const group = await RedisGroup.start(form, { secure: true, settings: { appendfsync: "no" } });
  process.env.HEXAD_TEST_REDIS_USERS = JSON.stringify(await addServiceUsers(group));
  return { url: group.url, stop: () => group[Symbol.asyncDispose]() };
}

/** A cluster of one node, which refuses any script that crosses hash slots. */
async function asLoneNode() {
  const redis = (await dockerAnswers()) ? await inContainer() : await asProcess();
  await withConnection(redis.url, async (client) => {
    await client.call("CLUSTER", "ADDSLOTSRANGE", 0, 16_383);
    // Or every service would warn at its start.
    await client.config("SET", "appendfsync", "no", "appendonly", "yes");
    await eventually(async () => (await client.cluster("INFO")).includes("cluster_state:ok"));
  });
  return redis;
}

async function inContainer() {
  const { RedisContainer } = await import("@testcontainers/redis");
  // Only the official image takes connections from outside its container by default.
  const command = ["redis-server", "--cluster-enabled", "yes", "--protected-mode", "no"];
  const container = await new RedisContainer(IMAGE).withCommand(command).start();
  return { url: container.getConnectionUrl(), stop: () => container.stop() };
}

async function asProcess() {
  // Fetched here, once, and not by several tests at the same time.
  await redisServerProgram((message) => console.error(message));
  const redis = await LocalRedis.start({ cluster: true });
  return { url: redis.url, stop: () => redis[Symbol.asyncDispose]() };
}
