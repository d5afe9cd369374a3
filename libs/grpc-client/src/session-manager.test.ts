import { once } from "node:events";
import { createServer } from "node:http2";
import { expect, onTestFinished, test } from "vitest";
import { SessionManager } from "./session-manager.ts";

async function connectTo(onStream) {
  const server = createServer().on("stream", (stream) => onStream(stream.on("error", () => undefined)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const manager = new SessionManager(`http://127.0.0.1:${server.address().port}`);
  onTestFinished(() => {
    manager.abort();
    server.close();
  });
  return { manager, call: () => manager.request("GET", "/", {}, {}) };
}

test("a call just after a GOAWAY gets a new connection, and the old one's error is not uncaught", async () => {
  let serving;
  const { call } = await connectTo((stream) => {
    serving = stream.session;
    stream.respond({}, { endStream: true });
  });
  const first = await call();
  const { session } = first;
  await once(first.resume(), "close");
  const closed = new Promise((resolve) => session.on("close", resolve));
  const next = new Promise((resolve) => session.on("goaway", () => resolve(call())));
  serving.goaway();
  const [[headers]] = await Promise.all([next.then((stream) => once(stream, "response")), closed]);
  expect(headers[":status"]).toBe(200);
});

test("a connection is never destroyed inside one of its own callbacks", async () => {
  const { manager, call } = await connectTo((stream) => stream.respond());
  const stream = await call();
  await once(stream, "response");
  manager.abort();
  expect(stream.destroyed).toBe(false);
  expect((await once(stream, "error"))[0].message).toContain("connection aborted");
});
