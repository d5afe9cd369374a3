import { setTimeout as sleep } from "node:timers/promises";
import { KvService } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { SessionService } from "@hexad/contracts/hexad/kv/v1/sessions_pb";
import { type Hexad, request, rpcClient } from "@hexad/testing";
import { Agent, request as send } from "node:http";
import { text } from "node:stream/consumers";
import type { Protocol } from "./floods.ts";
import { call, type KvServer } from "./kv-server.ts";

const TOKEN = "b3ac11a0-0000-4000-8000-000000000002";
const HEADERS = { "x-consul-token": TOKEN };
const [KEY, LOCK] = ["bench/quiet", "bench/lock"];

const CALL_EVERY_MS = 50;
const WRITE_EVERY = 10;
const PROBE_EVERY_MS = 250;
const RENEW_EVERY_MS = 5000;
const PATIENCE_MS = 20_000;

/**
 * A caller with a token of its own, who holds a lock with the shortest TTL, and makes 20 calls a second, of which two
 * are writes. It does not wait for one answer before the next call. It also asks for /healthz.
 */
export async function startBystander(hexad: Hexad, server: KvServer, protocol: Protocol) {
  await call(
    server,
    "PUT",
    "/v1/acl/token",
    JSON.stringify({ SecretID: TOKEN, Policies: [{ Name: "bench" }] }),
    server.adminToken,
  );
  const asOwner = async (method: string, path: string, body?: string) =>
    (await call(server, method, path, body, TOKEN)).text;
  const { ID: id } = JSON.parse(await asOwner("PUT", "/v1/session/create", '{"TTL": "10s"}')) as { ID: string };
  await asOwner("PUT", `/v1/kv/${LOCK}?acquire=${id}`);
  await asOwner("PUT", `/v1/kv/${KEY}`, "v");
  const calls = protocol === "grpc" ? grpcCalls(hexad.url, id) : restCalls(hexad.url, id);

  const [times, probeTimes, pending]: [number[], number[], Promise<unknown>[]] = [[], [], []];
  const state = { isRunning: true };
  async function every(ms: number, into: number[], ask: (round: number) => Promise<unknown>): Promise<void> {
    for (let round = 0; state.isRunning; round++) {
      const began = performance.now();
      pending.push(
        ask(round).then(
          () => into.push(performance.now() - began),
          () => into.push(Infinity),
        ),
      );
      await sleep(ms);
    }
  }
  const loops = [
    every(CALL_EVERY_MS, times, (round) => (round % WRITE_EVERY === 0 ? calls.write() : calls.read())),
    every(PROBE_EVERY_MS, probeTimes, () => request(hexad.info.opsUrl, "/healthz")),
    every(RENEW_EVERY_MS, [], calls.renew),
  ];

  return async () => {
    state.isRunning = false;
    await Promise.all([...loops, ...pending]);
    const [lock] = JSON.parse(await asOwner("GET", `/v1/kv/${LOCK}`)) as { Session?: string }[];
    const answered = times.filter(Number.isFinite).sort((a, b) => a - b);
    return {
      answered: answered.length / times.length,
      p99Ms: answered[Math.floor(0.99 * answered.length)] ?? NaN,
      slowestProbeMs: Math.max(...probeTimes),
      /** So that they are not counted as the flood's. */
      callsOf: (rpc: unknown) => (times.length * (rpc === KvService.method.put ? 1 : WRITE_EVERY - 1)) / WRITE_EVERY,
      keptLock: lock?.Session === id,
    };
  };
}

function restCalls(url: string, session: string) {
  const agent = new Agent({ keepAlive: true });
  const ask = (method: string, path: string) =>
    new Promise((resolve, reject) => {
      const options = { method, agent, headers: HEADERS, signal: AbortSignal.timeout(PATIENCE_MS) };
      send(
        url + path,
        options,
        (answer) => void text(answer).then(answer.statusCode === 200 ? resolve : reject, reject),
      )
        .on("error", reject)
        .end();
    });
  return {
    read: () => ask("GET", `/v1/kv/${KEY}`),
    write: () => ask("PUT", `/v1/kv/${KEY}`),
    renew: () => ask("PUT", `/v1/session/renew/${session}`),
  };
}

function grpcCalls(url: string, id: string) {
  const [kv, sessions] = [
    rpcClient(KvService, url, { protocol: "grpc" }),
    rpcClient(SessionService, url, { protocol: "grpc" }),
  ];
  const options = { headers: HEADERS, timeoutMs: PATIENCE_MS };
  return {
    read: () => kv.read({ key: KEY }, options),
    write: () => kv.put({ key: KEY }, options),
    renew: () => sessions.renewSession({ id }, options),
  };
}
