import { startConsole } from "@hexad/console";
import type { Environment } from "@hexad/server";
import { services } from "./services.ts";
import { stopRequested } from "./stop-signal.ts";

export async function runConsole(env: Environment): Promise<void> {
  const stopping = stopRequested();
  const server = await startConsole(
    env,
    services.map(({ name }) => name),
  );
  const { httpUrl, httpsUrl, opsUrl } = server;
  server.log.info({ httpUrl, httpsUrl, opsUrl }, "ready");
  await stopping;
  server.log.info("draining");
  await server.stop();
}
