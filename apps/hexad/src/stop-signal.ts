import type { Server } from "@hexad/server";

/** Resolves at the first request to stop. Repeats are ignored, since a terminal and npm each pass Ctrl-C on. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => resolve());
  });
}

/** Starts a server, and drains it at the first request to stop. Until it has started, a signal ends the process at once. */
export async function runUntilStopped(start: () => Promise<Server>, facts: object = {}): Promise<void> {
  const server = await start();
  const stopping = stopRequested();
  const { httpUrl, httpsUrl, opsUrl } = server;
  server.log.info({ ...facts, httpUrl, httpsUrl, opsUrl }, "ready");
  await stopping;
  server.log.info("draining");
  await server.stop();
}
