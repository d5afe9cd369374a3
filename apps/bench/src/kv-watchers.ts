import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { call, KV_HEADERS, type KvServer } from "./kv-server.ts";

/** Fewer than the server's backlog. */
const CONNECTS_AT_ONCE = 200;

/** Blocking queries on raw sockets, which cost the benchmark far less than an HTTP client would. */
export class Watchers {
  private constructor(
    private readonly server: KvServer,
    private readonly keys: string[],
    private readonly sockets: Socket[],
  ) {}

  /** They go round the keys. */
  static async connect(server: KvServer, keys: string[], count: number): Promise<Watchers> {
    const { hostname, port } = new URL(server.url);
    const sockets: Socket[] = [];
    while (sockets.length < count) {
      const some = Array.from({ length: Math.min(CONNECTS_AT_ONCE, count - sockets.length) }, () =>
        connect(Number(port), hostname).setEncoding("latin1"),
      );
      await Promise.all(some.map((socket) => once(socket, "connect")));
      sockets.push(...some);
    }
    return new Watchers(server, keys, sockets);
  }

  /** Blocks them all, and returns what wakes them: it gives the milliseconds from the first PUT to the last answer. */
  async block(settleMs: number): Promise<() => Promise<number>> {
    const { server, keys } = this;
    const value = randomUUID();
    const expected = Buffer.from(value).toString("base64");
    const requests: string[] = [];
    for (const key of keys) {
      const index = String((await call(server, "GET", `/v1/kv/${key}`)).headers["x-consul-index"]);
      const headers = `Host: bench\r\nX-Consul-Token: ${KV_HEADERS["x-consul-token"]}`;
      requests.push(`GET /v1/kv/${key}?index=${index}&wait=2m HTTP/1.1\r\n${headers}\r\n\r\n`);
    }
    const answers = this.sockets.map((socket, n) => {
      socket.write(requests[n % requests.length] ?? "");
      return once(socket, "data") as Promise<[string]>;
    });
    const all = Promise.all(answers);
    await Promise.race([all, sleep(settleMs)]);

    return async () => {
      const startedAt = performance.now();
      for (const key of keys) await call(server, "PUT", `/v1/kv/${key}`, value);
      const texts = await all;
      const ms = performance.now() - startedAt;
      // An answer that came early, or split, has no new value in it.
      const wrong = texts.find(([text]) => !text.startsWith("HTTP/1.1 200") || !text.includes(expected));
      if (wrong) throw new Error(`a watcher on ${server.name} got: ${wrong[0]}`);
      return ms;
    };
  }

  [Symbol.dispose](): void {
    for (const socket of this.sockets) socket.destroy();
  }
}
