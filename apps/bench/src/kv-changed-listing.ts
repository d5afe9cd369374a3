import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { KV_HEADERS, type KvServer } from "./kv-server.ts";
import { compareSides, type Side } from "./load.ts";
import type { Figure } from "./report.ts";

const HEADERS = `Host: bench\r\nX-Consul-Token: ${KV_HEADERS["x-consul-token"]}`;
const CHECK_EVERY = 50;

/** On one connection, a write to one of the keys and then a listing of all. Only the listings are timed. */
export async function compareChangedListings(hexad: KvServer, consul: KvServer, keys: string[]): Promise<Figure> {
  const sideOf = ({ url }: KvServer): Side => ({ url, run: (seconds) => run(url, keys, seconds) });
  const figure = await compareSides("recurse just after a change", sideOf(hexad), sideOf(consul), consul.name);
  // The CPU time is that of the writes too.
  return { ...figure, detail: figure.detail?.replace(/, \d+ µs CPU/g, ""), target: { atLeast: 1.2 } };
}

async function run(url: string, keys: string[], seconds: number) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1").setNoDelay();
  await once(socket, "connect");
  const listing = `GET /v1/kv/${keys[0]?.replace(/[^/]+$/, "") ?? ""}?recurse HTTP/1.1\r\n${HEADERS}\r\n\r\n`;
  const times: number[] = [];
  for (const endAt = performance.now() + seconds * 1000; performance.now() < endAt;) {
    const value = String(performance.now()).padEnd(100, "v");
    const key = keys[(times.length * 379) % keys.length] ?? "";
    const write = `PUT /v1/kv/${key} HTTP/1.1\r\n${HEADERS}\r\nContent-Length: 100\r\n\r\n${value}`;
    await exchange(socket, write, /true\n?$/);
    const began = performance.now();
    const chunks = await exchange(socket, listing, /\}\]$/);
    times.push(performance.now() - began);
    if (times.length % CHECK_EVERY !== 1) continue;
    const text = Buffer.concat(chunks)
      .toString()
      .replace(/\r\n[\da-f]+\r\n/g, "");
    if (!text.includes(btoa(value))) throw new Error(`${url} listed a key without its latest value`);
  }
  socket.destroy();
  const totalMs = times.reduce((sum, ms) => sum + ms, 0);
  return {
    rate: (1000 * times.length) / totalMs,
    p99Ms: times.sort((a, b) => a - b)[Math.floor(0.99 * times.length)] ?? NaN,
  };
}

/** A raw socket costs the benchmark far less than an HTTP client would. */
function exchange(socket: Socket, request: string, ending: RegExp): Promise<Buffer[]> {
  const chunks: Buffer[] = [];
  let [tail, isChunked] = ["", false];
  return new Promise((resolve, reject) => {
    socket.removeAllListeners().on("close", () => reject(new Error("the connection closed")));
    socket.write(request);
    socket.on("data", (chunk: Buffer) => {
      tail = tail.slice(-16) + chunk.toString("latin1", Math.max(0, chunk.length - 16));
      if (chunks.push(chunk) === 1) {
        const head = chunk.toString("latin1", 0, chunk.indexOf("\r\n\r\n"));
        if (!head.startsWith("HTTP/1.1 200")) reject(new Error(chunk.toString()));
        isChunked = /^transfer-encoding: chunked/im.test(head);
      }
      if (isChunked ? tail.endsWith("\r\n0\r\n\r\n") : ending.test(tail)) resolve(chunks);
    });
  });
}
