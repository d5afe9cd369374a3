// The server measures its process, which must not hold what other files left. Options of its own get a file a new worker.
// @vitest-environment-options { "worker": "limits" }
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect as connectHttp2, constants } from "node:http2";
import { get } from "node:https";
import { connect } from "node:net";
import { Code } from "@connectrpc/connect";
import { Health } from "@hexad/contracts/grpc/health/v1/health_pb";
import { Audience, Level } from "@hexad/contracts/hexad/api/v1/access_pb";
import { DepotService } from "@hexad/contracts/hexad/testing/v1/depot_pb";
import { apiError } from "@hexad/errors";
import {
  eventually,
  forAll,
  metric,
  request,
  rpcClient,
  rpcProtocols,
  selfSigned,
  startTestServer,
  TempDir,
} from "@hexad/testing";
import { describe, expect, test } from "vitest";

/** A handler whose calls last until they are let go. */
function held(onCall = () => undefined) {
  const waiting = [];
  const getCrate = (crate, call) => {
    onCall(call);
    return new Promise((resolve) => waiting.push(() => resolve(crate)));
  };
  return { getCrate, waiting, letGo: () => waiting.splice(0).forEach((finish) => finish()) };
}

const statusOf = async (server, headers?) => (await request(server.httpUrl, "/v1/crates", { headers })).status;
const dial = (url) => connect(Number(new URL(url).port), "127.0.0.1").on("error", () => undefined);

describe("shedding", () => {
  test("calls past the limit are told to try again, over every protocol, but health and essential calls are not", async () => {
    const { getCrate, waiting, letGo } = held();
    const running = { essential: [DepotService.method.putSeal] };
    await using server = await startTestServer({
      handlers: { getCrate },
      running,
      settings: { HEXAD_MAX_REQUESTS: "2" },
    });
    const calls = [statusOf(server), statusOf(server)];
    await eventually(() => waiting.length === 2);

    expect(await request(server.httpUrl, "/v1/crates")).toMatchObject({ status: 503, headers: { "retry-after": "1" } });
    for (const protocol of rpcProtocols)
      await expect(server.client(protocol).putCrate({})).rejects.toHaveReason("OVERLOADED");
    await rpcClient(Health, server.httpUrl).check({});
    await server.client().putSeal({});
    expect(await metric(server.opsUrl, 'hexad_requests_shed_total{service="depot",cause="requests"}')).toBe(4);
    expect(await metric(server.opsUrl, 'hexad_request_errors_total{service="depot",reason="OVERLOADED"}')).toBe(4);

    letGo();
    expect(await Promise.all(calls)).toEqual([200, 200]);
    await eventually(async () => (await metric(server.opsUrl, "hexad_requests_working")) === 0);
    await server.client().putCrate({});
  });

  test.each([
    { ":path": "/v1/crates" },
    { ":path": `/${DepotService.typeName}/GetCrate`, ":method": "POST", "content-type": "application/grpc" },
  ])("calls that are cancelled as they arrive keep no place (%#)", async (headers) => {
    await using server = await startTestServer();
    const session = connectHttp2(server.httpUrl);
    await once(session, "remoteSettings");
    for (let i = 0; i < 20; i++) {
      const stream = session.request(headers, { endStream: false }).on("error", () => undefined);
      stream.close(constants.NGHTTP2_INTERNAL_ERROR);
    }
    await eventually(() => server.logged().split('"msg":"request"').length > 20);
    expect(await metric(server.opsUrl, "hexad_requests_working")).toBe(0);
    session.close();
  });

  test("calls that only wait, and clients that stall, give up their place", async () => {
    const { getCrate, waiting, letGo } = held((call) => call.markIdle());
    await using server = await startTestServer({ handlers: { getCrate }, settings: { HEXAD_MAX_REQUESTS: "1" } });
    const stalled = dial(server.httpUrl);
    stalled.write("PUT /v1/seal HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n");
    await once(stalled, "data");
    await eventually(async () => (await metric(server.opsUrl, "hexad_requests_working")) === 0);
    const calls = [];
    for (const nth of [1, 2, 3]) {
      calls.push(statusOf(server));
      await eventually(() => waiting.length === nth);
    }
    letGo();
    expect([await Promise.all(calls), stalled.destroyed]).toEqual([[200, 200, 200], false]);
    stalled.destroy();
  });

  test.each([
    ["/v1/crates", {}],
    [`/${DepotService.typeName}/GetCrate`, { method: "POST", headers: { "content-type": "application/proto" } }],
  ])("%s: calls whose answers have been large are given room for them", async (path, options) => {
    const { getCrate, waiting, letGo } = held();
    const large = { name: "x".repeat(2 << 20) };
    let answer = () => large;
    const handlers = { getCrate: (...args) => answer(...args) };
    await using server = await startTestServer({ handlers, settings: { HEXAD_MEMORY_LIMIT_MB: "512" } });
    const call = async () => (await request(server.httpUrl, path, options)).status === 200;
    for (let n = 0; n < 16; n++) await call();

    answer = getCrate;
    let shed = 0;
    const calls = Array.from({ length: 99 }, async () => (await call()) || shed++);
    await eventually(() => waiting.length + shed === calls.length);
    letGo();
    await Promise.all(calls);
    expect(shed).toBeGreaterThan(0);
    expect(shed).toBeLessThan(calls.length);
  });

  test("while memory is short calls are shed, and no longer once it is free", async () => {
    await using server = await startTestServer({ settings: { HEXAD_MEMORY_LIMIT_MB: "512" } });
    expect(await statusOf(server)).toBe(200);
    const ballast = [Buffer.allocUnsafeSlow(400 << 20)];
    await eventually(async () => (await statusOf(server)) === 503);
    expect(await metric(server.opsUrl, 'hexad_requests_shed_total{service="depot",cause="memory"}')).toBe(1);
    ballast.pop();
    await eventually(async () => (await statusOf(server)) === 200);
  });
});

describe("connections", () => {
  test.each([
    [{ HEXAD_MAX_CONNECTIONS: "2" }, "total"],
    [{ HEXAD_MAX_CONNECTIONS_PER_CLIENT: "2" }, "client"],
    [
      { HEXAD_MAX_CONNECTIONS_PER_CLIENT: "1", HEXAD_MAX_CONNECTIONS: "2", HEXAD_TRUSTED_PROXIES: "127.0.0.1" },
      "total",
    ],
  ])("past %j are closed, until one ends", async (settings, cause) => {
    await using server = await startTestServer({ settings });
    const [first, second] = [dial(server.httpUrl), dial(server.httpUrl)];
    await eventually(async () => (await metric(server.opsUrl, "hexad_connections")) === 2);
    await expect(statusOf(server)).rejects.toThrow();
    expect(await metric(server.opsUrl, `hexad_connections_refused_total{cause="${cause}"}`)).toBe(1);
    first.destroy();
    await eventually(async () => (await metric(server.opsUrl, "hexad_connections")) === 1);
    expect(await statusOf(server)).toBe(200);
    second.destroy();
  });

  test("an HTTP/2 connection starts with 100 streams, and gets more for calls that only wait", async () => {
    const { getCrate, waiting, letGo } = held((call) => call.markIdle());
    await using server = await startTestServer({ handlers: { getCrate } });
    const session = connectHttp2(server.httpUrl);
    expect((await once(session, "remoteSettings"))[0].maxConcurrentStreams).toBe(100);
    const answers = Array.from({ length: 150 }, () =>
      once(session.request({ ":path": "/v1/crates" }).resume(), "response"),
    );
    await eventually(() => waiting.length === answers.length);
    letGo();
    await Promise.all(answers);
  });

  test("an old HTTP/2 connection gets GOAWAY, and its call goes on", async () => {
    const { getCrate, letGo } = held();
    await using server = await startTestServer({
      handlers: { getCrate },
      settings: { HEXAD_MAX_CONNECTION_AGE_SECONDS: "1" },
    });
    const session = connectHttp2(server.httpUrl);
    const answered = once(session.request({ ":path": "/v1/crates" }).resume(), "response");
    expect((await once(session, "goaway"))[0]).toBe(0);
    letGo();
    expect((await answered)[0][":status"]).toBe(200);
  });

  test("with a client CA, the TLS port takes only that CA's certificates, and follows the file", async () => {
    await using files = new TempDir();
    const [own, friend, stranger] = await Promise.all(
      ["own", "friend", "stranger"].map((name) => selfSigned(files, name)),
    );
    const tls = { HEXAD_TLS_CERT: own.cert, HEXAD_TLS_KEY: own.key };
    const caFile = files.write("ca.pem", readFileSync(friend.cert));
    await using server = await startTestServer({ settings: { ...tls, HEXAD_TLS_CLIENT_CA: caFile } });
    const call = (who?) => {
      const shown = who && { cert: readFileSync(who.cert), key: readFileSync(who.key) };
      const sent = get(`${server.httpsUrl}/v1/crates`, { ca: readFileSync(own.cert), agent: false, ...shown });
      return once(sent, "response").then(
        ([response]) => response.resume().statusCode,
        () => "refused",
      );
    };
    expect([await call(friend), await call(stranger), await call()]).toEqual([200, "refused", "refused"]);
    expect(await metric(server.opsUrl, "hexad_tls_certificate_expiry_seconds")).toBeGreaterThan(Date.now() / 1000);

    files.write("ca.pem", readFileSync(stranger.cert));
    await eventually(async () => (await call(stranger)) === 200);
    expect([await call(friend), await call()]).toEqual(["refused", "refused"]);
    const empty = { ...tls, HEXAD_TLS_CLIENT_CA: files.write("empty.pem", "") };
    await expect(startTestServer({ settings: empty })).rejects.toThrow(
      "HEXAD_TLS_CLIENT_CA is not a file of PEM certificates",
    );
  });
});

test("a client that keeps failing to authenticate gets 429, while good keys from its address and other clients do not", async () => {
  const failures = { bad: Code.Unauthenticated, outage: Code.Unavailable };
  const authenticate = async ({ key }) =>
    key in failures ? Promise.reject(apiError(failures[key], "NO", "no")) : { id: key };
  const settings = { HEXAD_AUTH_FAILURES_PER_MINUTE: "2", HEXAD_TRUSTED_PROXIES: "127.0.0.1" };
  await using server = await startTestServer({
    access: forAll({ audience: Audience.KEY, level: Level.READ }),
    running: { authenticator: { authenticate } },
    settings,
  });
  const statuses = [];
  for (const [key, from] of [
    ["outage", "192.0.2.1"],
    ["bad", "192.0.2.1"],
    ["bad", "192.0.2.1"],
    ["bad", "192.0.2.9, 192.0.2.1"],
    ["good", "192.0.2.1"],
    ["bad", "192.0.2.2"],
  ]) {
    statuses.push(await statusOf(server, { key, "x-forwarded-for": from }));
  }
  expect(statuses).toEqual([503, 401, 401, 429, 200, 401]);
  expect(await metric(server.opsUrl, 'hexad_auth_failures_total{service="depot"}')).toBe(4);
});

test("during the drain delay readiness fails, and new requests are served on connections that are not kept", async () => {
  const server = await startTestServer({ settings: { HEXAD_DRAIN_DELAY_SECONDS: "2" } });
  const stopped = server.stop();
  const answers = await Promise.all([request(server.opsUrl, "/readyz"), request(server.httpUrl, "/v1/crates")]);
  expect(answers).toMatchObject([{ status: 503 }, { status: 200, headers: { connection: "close" } }]);
  await stopped;
  await expect(statusOf(server)).rejects.toThrow("ECONNREFUSED");
});
