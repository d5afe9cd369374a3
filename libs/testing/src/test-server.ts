import { Audience, Level } from "@hexad/contracts/hexad/api/v1/access_pb";
import { DepotService } from "@hexad/contracts/hexad/testing/v1/depot_pb";
import type { Environment, Implementation, RunningService } from "@hexad/service";
import { hexadEnv } from "./hexad.ts";
import { rpcClient, type RpcProtocol } from "./rpc-client.ts";

/** The same for each RPC of the made-up service. */
export function forAll<Value>(value: Value): Record<string, Value> {
  return Object.fromEntries(DepotService.methods.map(({ localName }) => [localName, value]));
}

interface TestServerOptions extends Partial<Pick<Implementation, "handlers" | "access">> {
  settings?: Environment;
  httpsOnly?: boolean;
  running?: Partial<RunningService>;
}

/** A server in this process, with one made-up service whose RPCs are public and echo their input by default. */
export async function startTestServer(options: TestServerOptions = {}) {
  const { access = forAll({ audience: Audience.PUBLIC, level: Level.READ }), settings, httpsOnly, running } = options;
  const handlers = { ...forAll((input: unknown) => input), ...options.handlers };
  const start = () => Promise.resolve({ rpcs: [{ service: DepotService, handlers, access }], ...running });
  const log: string[] = [];
  // Here, since most test files never need it.
  const { startServer } = await import("@hexad/server");
  const server = await startServer({
    // The service never connects to it.
    env: hexadEnv({
      HEXAD_REDIS_URL: "redis://127.0.0.1:1",
      HEXAD_AUDIT_STORE: "false",
      HEXAD_ADMIN_TOKEN: "new, old",
      ...settings,
    }),
    services: [{ name: "depot", prefixes: ["/v1/"], httpsOnly, stores: ["redis"], settings: {}, start }],
    elsewhere: [{ name: "other", prefixes: ["/v1/other/"], stores: [] }],
    logOutput: { write: (text) => log.push(text) },
  });
  return {
    ...server,
    logged: () => log.join(""),
    client: (protocol?: RpcProtocol, headers?: Record<string, string>) =>
      rpcClient(DepotService, server.httpUrl, { protocol, headers }),
    [Symbol.asyncDispose]: () => server.stop(),
  };
}
