// The server measures its process, which must not hold what other files left. Options of its own get a file a new worker.
// @vitest-environment-options { "worker": "memory-budget" }
import { once } from "node:events";
import { connect as connectHttp2 } from "node:http2";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually, request, startTestServer } from "@hexad/testing";
import { expect, test } from "vitest";

const MIB = 1 << 20;

/** A server whose budget for large answers is 110 MiB. `weight` is the MiB that a call reserves. */
async function startServer(answer) {
  const state = { asked: 0, granted: [] };
  async function getCrate({ name, weight }, context) {
    state.asked++;
    const release = await context.reserveMemory(weight * MIB);
    state.granted.push(name);
    return answer(name, release, context);
  }
  async function* watchCrates(crate, context) {
    await getCrate(crate, context);
    for (;;) yield { note: "x".repeat(MIB) };
  }
  const server = await startTestServer({
    handlers: { getCrate, watchCrates },
    settings: { HEXAD_MEMORY_LIMIT_MB: "512" },
  });
  const get = (name, weight) => request(server.httpUrl, `/v1/crates/${name}?weight=${weight}`);
  return { ...server, state, get };
}

test("large answers are loaded only as they fit, in order, while small ones pass", async () => {
  const pending = {};
  await using server = await startServer((name, release) =>
    name === "small" ? {} : new Promise((finish) => (pending[name] = { finish, release })),
  );
  const answers = [];
  for (const [name, weight] of Object.entries({ a: 60, b: 60, c: 10 })) {
    answers.push(server.get(name, weight));
    await eventually(() => server.state.asked === answers.length);
  }
  expect((await server.get("small", 0)).status).toBe(200);
  expect(server.state.granted).toEqual(["a", "small"]);

  pending.a.release();
  await eventually(() => server.state.granted.length === 4);
  expect(server.state.granted.slice(2)).toEqual(["b", "c"]);
  for (const { finish } of Object.values(pending)) finish({});
  expect((await Promise.all(answers)).map(({ status }) => status)).toEqual([200, 200, 200]);
});

test("an answer that can never fit is refused at once, and one that fits alone is given", async () => {
  await using server = await startServer(() => ({}));
  expect((await server.get("huge", 300)).text).toContain("ANSWER_TOO_LARGE");
  for (const name of ["first", "second"]) expect((await server.get(name, 200)).status).toBe(200);
});

test("a client that does not read its large answer is cut off once others wait for the memory", async () => {
  await using server = await startServer((name) => ({ note: "x".repeat(name === "unread" ? 20 * MIB : 1) }));
  const socket = connect(Number(new URL(server.httpUrl).port), "127.0.0.1").on("error", () => undefined);
  socket.write("GET /v1/crates/unread?weight=100 HTTP/1.1\r\nHost: a\r\n\r\n");
  await eventually(() => server.state.granted.length === 1);
  expect((await server.get("next", 100)).status).toBe(200);
  let received = 0;
  await once(
    socket.on("data", (chunk) => (received += chunk.length)),
    "close",
  );
  expect(received).toBeLessThan(20 * MIB);
});

test("so is an unread HTTP/2 stream, though its connection is busy with others", async () => {
  await using server = await startServer(() => ({}));
  const session = connectHttp2(server.httpUrl).on("error", () => undefined);
  session.request({ ":path": "/v1/crates:watch?weight=100" }).on("error", () => undefined);
  await eventually(() => server.state.granted.length === 1);
  let status;
  const next = server.get("next", 100).then((answer) => (status = answer.status));
  while (status === undefined) await Promise.all([sleep(50), new Promise((resolve) => session.ping(resolve))]);
  session.destroy();
  expect(await next).toBe(200);
});

test("what answers share counts once, until the last of them has ended", async () => {
  const [common, finishers] = [{}, []];
  await using server = await startServer((name, _, context) => {
    if (name === "other") return {};
    context.shareMemory(common, 39 * MIB);
    return new Promise((finish) => finishers.push(finish));
  });
  const sharers = Array.from({ length: 10 }, () => server.get("sharer", 40));
  await eventually(() => finishers.length === 10);
  const other = server.get("other", 100);
  for (const finish of finishers.slice(1)) finish({});
  await eventually(() => server.state.asked === 11);
  expect((await Promise.race(sharers)).status).toBe(200);
  expect(server.state.granted).not.toContain("other");
  finishers[0]({});
  expect((await other).status).toBe(200);
});
