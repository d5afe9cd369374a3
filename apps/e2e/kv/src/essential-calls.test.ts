import { KvService } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { eventually, LocalRedis, metric, rpcProtocols, startServe } from "@hexad/testing";
import { expect, test } from "vitest";
import { Api, rule } from "./api.ts";

test("while others' calls fill a replica, a lock's holder can renew, report and release, by every protocol", async () => {
  await using redis = await LocalRedis.start();
  await using hexad = await startServe(["kv"], { HEXAD_REDIS_URL: redis.url, HEXAD_MAX_REQUESTS: "8" });
  const admin = Api.of(hexad);
  const holder = await admin.user(
    ["key", "session", "service"].map((kind) => rule(`${kind}_prefix`, "", "write")).join(""),
  );
  const [session, spare] = [await holder.session({ TTL: "60s" }), await holder.session()];
  const keys = ["rest", ...rpcProtocols];
  for (const key of keys) await holder.put(`${key}?acquire=${session}`);
  await holder.register({ Name: "web", Check: { CheckID: "beat", TTL: "60s" } });
  const kv = (protocol) => hexad.client(KvService, protocol, { "x-consul-token": holder.token });
  for (const protocol of rpcProtocols) await kv(protocol).read({ key: protocol });
  const others = [];
  for (let n = 0; n < 16; n++) others.push(await admin.user(rule("key", "other", "write")));
  for (const other of others) await other.put("other");
  const working = (count) =>
    eventually(async () => (await metric(hexad.info.opsUrl, "hexad_requests_working")) === count);

  // Hexad gives up on a silent Redis after 3 s, so all that is slow comes before this.
  await redis.command("CLIENT", "PAUSE", 60_000, "WRITE");
  const filling = others.map((other) => other.send("PUT /kv/other", "new"));
  await working(16);
  await expect(kv("grpc").put({ key: "plain" })).rejects.toHaveReason("OVERLOADED");
  const paths = [
    `kv/rest?release=${session}`,
    `session/renew/${session}`,
    `session/destroy/${spare}`,
    "agent/check/pass/beat",
  ];
  const essential = Promise.all([
    ...paths.map((path) => holder.done(`PUT /${path}`)),
    ...rpcProtocols.map((protocol) => kv(protocol).release({ key: protocol, session })),
  ]);
  await working(16 + paths.length + rpcProtocols.length);
  await redis.command("CLIENT", "UNPAUSE");

  await Promise.all([essential, ...filling]);
  for (const key of keys) expect(await holder.entry(key)).not.toHaveProperty("Session");
});
