import { rawExchange, request, startTestServer } from "@hexad/testing";
import { expect, test } from "vitest";

test("the API port answers readiness checks at / and /readyz, until the server drains", async () => {
  const server = await startTestServer({ settings: { HEXAD_DRAIN_DELAY_SECONDS: "1" } });
  const statuses = () =>
    Promise.all(["/", "/readyz"].map(async (path) => (await request(server.httpUrl, path)).status));
  expect(await statuses()).toEqual([200, 200]);
  const stopped = server.stop();
  expect(await statuses()).toEqual([503, 503]);
  await stopped;
});

test.each(["", "Transfer-Encoding: chunked\r\n"])(
  "an idle connection is kept for HEXAD_KEEP_ALIVE_SECONDS (%j)",
  async (more) => {
    await using server = await startTestServer({ settings: { HEXAD_KEEP_ALIVE_SECONDS: "1" } });
    const sent = `GET /v1/crates HTTP/1.1\r\nHost: a\r\n${more}\r\n${more && "0\r\n\r\n"}`;
    expect(await rawExchange(server.httpUrl, sent)).toContain("Keep-Alive: timeout=1\r\n");
  },
);

test("on every address, an IPv4 client keeps its own address, and a proxy is still recognised", async () => {
  const getCrate = (_, { address }) => ({ name: address });
  await using server = await startTestServer({
    handlers: { getCrate },
    settings: { HEXAD_HOST: "::", HEXAD_TRUSTED_PROXIES: "127.0.0.0/8" },
  });
  const addressFor = async (headers) => (await request(server.httpUrl, "/v1/crates", { headers })).json().name;
  expect([await addressFor({}), await addressFor({ "x-forwarded-for": "192.0.2.1" })]).toEqual([
    "127.0.0.1",
    "192.0.2.1",
  ]);
});
