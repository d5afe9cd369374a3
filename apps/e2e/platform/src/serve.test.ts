import { once } from "node:events";
import { createServer } from "node:net";
import { eventually, LocalRedis, metric, selfSigned, spawnHexad, startServe, TempDir } from "@hexad/testing";
import { expect, test } from "vitest";

test("a service warns of a Redis that forgets, reports its outage, and does not start on one that evicts", async () => {
  await using redis = await LocalRedis.start();
  await using hexad = await startServe(["flows"], { HEXAD_REDIS_URL: redis.url });
  const gauge = (series) => metric(hexad.info.opsUrl, series);
  expect(hexad.child.stdout).toMatch(/"level":"warn".*"service":"flows".*set appendonly to yes/);
  expect(await gauge('hexad_redis_problem{service="flows",problem="not_persistent"}')).toBe(1);
  expect(await gauge('hexad_redis_up{service="flows"}')).toBe(1);

  await redis.command("CONFIG", "SET", "maxmemory-policy", "allkeys-lru");
  expect(await spawnHexad(["serve", "breach"], hexad.settings).run()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("set its maxmemory-policy to noeviction"),
  });
  await redis.kill();
  await eventually(async () => (await gauge('hexad_redis_up{service="flows"}')) === 0);
});

test("a command reaches a server that wants a client certificate only with one", async () => {
  await using files = new TempDir();
  const { cert, key } = await selfSigned(files, "both");
  await using hexad = await startServe(["flows"], {
    HEXAD_TLS_CERT: cert,
    HEXAD_TLS_KEY: key,
    HEXAD_TLS_CLIENT_CA: cert,
  });
  const list = (more) =>
    spawnHexad(["keys", "list", "flows", "--json"], {
      ...hexad.settings,
      HEXAD_URL: hexad.url,
      HEXAD_URL_CA: cert,
      ...more,
    }).run();
  expect(await Promise.all([list({ HEXAD_URL_CERT: cert, HEXAD_URL_KEY: key }), list({})])).toMatchObject([
    { code: 0, stdout: "[]\n" },
    { code: 1, stderr: expect.stringMatching(/^hexad: the call to https:.* failed/) },
  ]);
});

test("SIGTERM ends a server at once while it still waits for its store", async () => {
  const silent = createServer().listen(0, "127.0.0.1").unref();
  await once(silent, "listening");
  const child = spawnHexad(["serve", "flows"], {
    HEXAD_REDIS_URL: `redis://127.0.0.1:${silent.address().port}`,
    HEXAD_ADMIN_TOKEN: "t",
  });
  await once(silent, "connection");
  expect([await child.stop(), child.process.signalCode]).toMatchObject([{ stdout: "" }, "SIGTERM"]);
  silent.close();
});
