import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { DescService } from "@bufbuild/protobuf";
import { type Client, ConnectError, createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { recordCommand } from "@hexad/audit";
import { messageOf, orIfMissing, reasonOf } from "@hexad/errors";
import { SessionManager } from "@hexad/grpc-client";
import { isAlive } from "@hexad/programs";
import { borrowManagedRedis, Redis, type RedisOptions } from "@hexad/redis";
import {
  commonSettings,
  type Environment,
  readClientTls,
  readSettings,
  servicePrefix,
  type SettingsOf,
  type SettingsSchema,
} from "@hexad/service";
import { Logins } from "./logins.ts";
import { notify } from "./output.ts";

export interface DevKey {
  id: string;
  secret: string;
}

/** The contents of dev.json. */
export interface DevInfo {
  pid: number;
  httpUrl: string;
  httpsUrl: string;
  opsUrl: string;
  caFile: string;
  redisUrl: string;
  /** What `--store` named, if not Redis, and the settings that lead to it. */
  store?: string;
  storeSettings?: Environment;
  adminToken: string;
  keys: Partial<Record<string, DevKey>>;
}

export function devFile(dataDir: string): string {
  return join(dataDir, "dev.json");
}

/** The `hexad dev` that last started in a data directory, whether or not it still runs. */
export async function lastDev(dataDir: string): Promise<DevInfo | undefined> {
  const text = await orIfMissing(readFile(devFile(dataDir), "utf8"), undefined);
  return text === undefined ? undefined : (JSON.parse(text) as DevInfo);
}

/** The `hexad dev` that runs in a data directory. After a crash, its pid or its ports alone may be someone else's. */
export async function runningDev(dataDir: string): Promise<DevInfo | undefined> {
  const info = await lastDev(dataDir);
  if (info === undefined || info.pid === process.pid || !isAlive(info.pid)) return undefined;
  const answers = await fetch(`${info.opsUrl}/healthz`, { signal: AbortSignal.timeout(5000) }).then(
    () => true,
    (error: unknown) => error instanceof Error && error.name === "TimeoutError",
  );
  return answers ? info : undefined;
}

/** How one service's commands reach its server, its Redis and its files. */
export class CommandContext {
  constructor(
    private readonly service: string,
    private readonly env: Environment,
  ) {}

  get dataDir(): string {
    return resolve(this.settings.dataDir);
  }

  /** The service's own settings, as a server started here would have them. */
  settingsOf<Schema extends SettingsSchema>(schema: Schema): SettingsOf<Schema> {
    return readSettings(schema, this.env);
  }

  /** Whether there is a server to ask. */
  async hasServer(): Promise<boolean> {
    return (await this.serverUrl()) !== undefined;
  }

  /** The configured server, or else the `hexad dev` of the data directory. */
  async serverUrl(): Promise<string | undefined> {
    return this.settings.url ?? (await runningDev(this.dataDir))?.httpUrl;
  }

  /** Calls RPCs with the admin token or the user's login, which a call's own `authorization` header replaces. */
  async withAdmin<Service extends DescService, T>(service: Service, use: (client: Client<Service>) => Promise<T>) {
    return this.withClient(service, await this.adminAddress(), use);
  }

  async withClient<Service extends DescService, T>(
    service: Service,
    { url, token }: { url: string; token?: string },
    use: (client: Client<Service>) => Promise<T>,
  ) {
    // Pings notice a server that has vanished or hangs, without limiting how long an import may take.
    const pings = { pingIntervalMs: 15_000, pingTimeoutMs: 30_000 };
    const sessionManager = new SessionManager(url, pings, await readClientTls(this.settings));
    const transport = createGrpcTransport({
      baseUrl: url,
      sessionManager,
      interceptors: [
        (next) => (request) => {
          if (token && !request.header.has("authorization")) request.header.set("authorization", `Bearer ${token}`);
          return next(request);
        },
      ],
    });
    try {
      return await use(createClient(service, transport));
    } catch (error) {
      // Every failure that the server meant has a reason; the rest are the connection's.
      if (!(error instanceof ConnectError) || reasonOf(error) !== undefined) throw error;
      const advice = `check that ${this.service} runs there and that HEXAD_URL leads to its gRPC port`;
      throw new Error(`the call to ${url} failed: ${messageOf(error.cause ?? error)}; ${advice}`, { cause: error });
    } finally {
      sessionManager.abort();
    }
  }

  /** Uses the configured Redis, or that of `hexad dev`, starting it for the while if `dev` is not running. */
  async withRedis<T>(
    use: (redis: Redis) => Promise<T>,
    options?: Pick<RedisOptions, "name" | "patienceMs">,
  ): Promise<T> {
    const configured = this.settings.redisUrl ?? (await runningDev(this.dataDir))?.redisUrl;
    if (configured === undefined && this.settings.url !== undefined) {
      throw new Error(
        "this command works on the server's data itself: set HEXAD_REDIS_URL and HEXAD_DATA_DIR as it has them",
      );
    }
    const local = configured === undefined ? await borrowManagedRedis(join(this.dataDir, "redis"), notify) : undefined;
    try {
      const url = configured ?? local?.url ?? "";
      using redis = await Redis.connect({ url, prefix: servicePrefix(this.service, this.env), ...options });
      return await use(redis);
    } finally {
      await local?.stop();
    }
  }

  /** Does work that goes round the server, and records it in the service's audit trail. */
  audited<T>(event: { redis?: Redis; action: string; target: string }, work: () => Promise<T>): Promise<T> {
    return recordCommand({ service: this.service, env: this.env, ...event }, work);
  }

  private get settings() {
    return readSettings(commonSettings, this.env, this.service);
  }

  private async adminAddress(): Promise<{ url: string; token: string }> {
    const url = await this.serverUrl();
    if (url === undefined) {
      throw new Error(
        `no \`hexad dev\` is running in ${this.dataDir}; start it, or set HEXAD_URL and HEXAD_ADMIN_TOKEN to reach a server`,
      );
    }
    const token = this.settings.adminTokens?.[0] ?? (await new Logins(this.env).tokenFor(url));
    if (token !== undefined) return { url, token };
    const dev = await runningDev(this.dataDir);
    // The token in dev.json goes to that server and no other.
    if (dev && (url === dev.httpUrl || url === dev.httpsUrl)) return { url, token: dev.adminToken };
    throw new Error("HEXAD_URL is set, so set HEXAD_ADMIN_TOKEN too, or run `hexad login`");
  }
}
