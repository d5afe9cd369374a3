import { once } from "node:events";
import { connect } from "node:http2";
import { Audience, Level } from "@hexad/contracts/hexad/api/v1/access_pb";
import { DepotService } from "@hexad/contracts/hexad/testing/v1/depot_pb";
import { eventually, forAll, metric, request, startTestServer } from "@hexad/testing";
import { expect, test } from "vitest";

/** Calls for the crate "large" take 100 seats each, and last until they are let go. */
async function startBusyServer(settings = {}) {
  const held = [];
  async function getCrate({ name }, context) {
    if (name !== "large") return {};
    await context.reserveMemory(800 << 10);
    return new Promise((resolve) => (server.isOpen ? resolve({}) : held.push(() => resolve({}))));
  }
  const authenticator = {
    credential: ({ key }) => key,
    authenticate: async ({ key }) => ({ kind: "key", id: key.toLowerCase() }),
  };
  const server = await startTestServer({
    handlers: { getCrate },
    access: forAll({ audience: Audience.KEY, level: Level.READ }),
    running: { authenticator, essential: [DepotService.method.putSeal] },
    settings,
  });
  const get = async (key, name = "small") =>
    (await request(server.httpUrl, `/v1/crates/${name}`, { headers: { key } })).status;
  for (const key of ["loud", "LOUD", "quiet"]) await get(key);
  const open = () => {
    server.isOpen = true;
    for (const finish of held) finish();
  };
  return Object.assign(server, { get, open, queued: () => metric(server.opsUrl, "hexad_requests_queued") });
}

test("one caller's flood queues, under any spelling of its key, while other callers and essential calls pass", async () => {
  await using server = await startBusyServer();
  const flood = Array.from({ length: 150 }, (_, n) => server.get(n % 2 ? "loud" : "LOUD", "large"));
  await eventually(async () => (await server.queued()) > 50);
  const behind = server.get("LOUD");
  expect(await server.get("quiet")).toBe(200);
  await server.client("grpc", { key: "loud" }).putSeal({});
  expect(await Promise.race([behind, server.queued()])).not.toBe(200);
  server.open();
  expect(new Set(await Promise.all([behind, ...flood]))).toEqual(new Set([200]));
  await eventually(async () => (await metric(server.opsUrl, "hexad_requests_working")) === 0);
});

test("a caller that has filled HEXAD_MAX_REQUESTS does not shut out another", async () => {
  await using server = await startBusyServer({ HEXAD_MAX_REQUESTS: "2" });
  const flood = [server.get("loud", "large"), server.get("loud", "large")];
  await eventually(async () => (await metric(server.opsUrl, "hexad_requests_working")) === 2);
  expect([await server.get("loud"), await server.get("quiet")]).toEqual([503, 200]);
  server.open();
  await Promise.all(flood);
});

test("an HTTP/2 connection whose calls queue gets fewer streams, and gets them back, and a queued call can leave", async () => {
  await using server = await startBusyServer();
  const session = connect(server.httpUrl);
  await once(session, "remoteSettings");
  const send = () =>
    session
      .request({ ":path": "/v1/crates/large", key: "loud" })
      .on("error", () => undefined)
      .resume();
  const streams = [send(), send()];
  await eventually(async () => (await metric(server.opsUrl, "hexad_requests_working")) === 2);
  streams.push(...Array.from({ length: 90 }, send));
  await eventually(() => session.remoteSettings.maxConcurrentStreams < 10);
  for (const stream of streams) stream.destroy(new Error("gone"));
  await eventually(async () => (await server.queued()) === 0);
  server.open();
  await eventually(() => session.remoteSettings.maxConcurrentStreams === 100);
  session.close();
});
