import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { DescService } from "@bufbuild/protobuf";
import { devFile, type DevInfo } from "@hexad/cli";
import type { Environment } from "@hexad/service";
import { signedByPrivateCa } from "./certificate.ts";
import { Child, type Finished } from "./child.ts";
import { hexadUrls, request, type RequestOptions } from "./http.ts";
import { repositoryRoot } from "./needs.ts";
import { testRedisEnv } from "./redis.ts";
import { serviceUsersFor } from "./redis-users.ts";
import { rpcClient, type RpcProtocol } from "./rpc-client.ts";
import { TempDir } from "./temp-dir.ts";

const STOP_LIMIT_MS = 10_000;

/** The environment for a Hexad under test: free ports, and none of the developer's own Hexad settings. */
export function hexadEnv(settings: Environment): Environment {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(HEXAD|OTEL)_/.test(name));
  return {
    ...Object.fromEntries(inherited),
    HEXAD_HTTP_PORT: "0",
    HEXAD_HTTPS_PORT: "0",
    HEXAD_OPS_PORT: "0",
    HEXAD_PAGESPEED_PUBLIC: "false",
    NO_PROXY: "127.0.0.1,localhost",
    ...serviceUsersFor(settings),
    ...settings,
  };
}

/** Starts the built `hexad` command. */
export function spawnHexad(args: string[], settings: Environment = {}): Child {
  // Reading a machine's extra CAs takes a fifth of a start. Only `dev`, which may fetch a store, leaves loopback.
  const env = hexadEnv({ ...(args[0] !== "dev" && { NODE_EXTRA_CA_CERTS: undefined }), ...settings });
  return new Child(process.execPath, [join(repositoryRoot, "dist", "hexad.js"), ...args], { env });
}

type Addresses = Pick<DevInfo, "httpUrl" | "opsUrl" | "adminToken"> & Partial<DevInfo>;

/** A running `hexad dev` or `hexad serve`. */
export class Hexad {
  /** The local CA, where there is one. */
  readonly ca: string | undefined;

  constructor(
    readonly child: Child,
    readonly info: Addresses,
    /** What its commands, and further replicas, need. */
    readonly settings: Environment,
    /** Scratch space; the data directory is in it, unless the settings name another. */
    readonly files: TempDir,
  ) {
    this.ca = info.caFile && readFileSync(info.caFile, "utf8");
    hexadUrls.add(info.httpUrl).add(info.httpsUrl);
  }

  /** The TLS port, if it has one. */
  get url(): string {
    return this.info.httpsUrl ?? this.info.httpUrl;
  }

  request(path: string, options?: RequestOptions) {
    return request(this.url, path, { ca: this.ca, ...options });
  }

  client<Service extends DescService>(service: Service, protocol?: RpcProtocol, headers?: Record<string, string>) {
    return rpcClient(service, this.url, { protocol, headers, ca: this.ca });
  }

  admin<Service extends DescService>(service: Service, protocol?: RpcProtocol) {
    return this.client(service, protocol, { authorization: `Bearer ${this.info.adminToken}` });
  }

  /** Starts a command that is aimed at this server. */
  spawn(args: string[]): Child {
    return spawnHexad(args, this.settings);
  }

  run(args: string[], input?: string | Uint8Array): Promise<Finished> {
    return this.spawn(args).run(input);
  }

  /** Runs a command that must succeed, with --json. */
  async json(args: string[], input?: string | Uint8Array): Promise<unknown> {
    return JSON.parse(await this.spawn([...args, "--json"]).output(input));
  }

  /** Another process on the same Redis and data directory. */
  replica(services: string[], settings: Environment = {}): Promise<Hexad> {
    const sharing = { HEXAD_REDIS_URL: this.info.redisUrl, ...this.settings, HEXAD_ADMIN_TOKEN: this.info.adminToken };
    return startServe(services, { ...sharing, ...settings });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const url of [this.info.httpUrl, this.info.httpsUrl]) hexadUrls.delete(url);
    await this.child.stop();
    await this.files[Symbol.asyncDispose]();
  }
}

/** The caller gets nothing to dispose of when start-up fails, so the child and its files go here. */
async function untilStarted<T>(child: Child, files: TempDir, ready: () => T, timeoutMs?: number) {
  try {
    return await child.until(ready, timeoutMs);
  } catch (error) {
    // SIGTERM first, so that `dev` stops its Redis. A start-up that hangs never gets to heed that.
    const impatience = setTimeout(() => child.signal("SIGKILL"), STOP_LIMIT_MS);
    await child.stop();
    clearTimeout(impatience);
    await files[Symbol.asyncDispose]();
    throw error;
  }
}

/** `hexad dev`, by default without demo data and on the shared Redis. HEXAD_REDIS_URL: "" makes it run its own. */
export async function startDev(given: Environment = {}, args = ["--no-demo"], timeoutMs?: number): Promise<Hexad> {
  const redis = "HEXAD_REDIS_URL" in given ? {} : testRedisEnv();
  const files = new TempDir();
  const settings = { HEXAD_DATA_DIR: files.join("data"), ...redis, ...given };
  const child = spawnHexad(["dev", ...args], settings);
  await untilStarted(child, files, () => child.stdout.includes("Hexad is ready"), timeoutMs);
  const info = JSON.parse(readFileSync(devFile(settings.HEXAD_DATA_DIR), "utf8")) as DevInfo;
  return new Hexad(child, info, settings, files);
}

/** `hexad serve`, by default without TLS and on the shared Redis. */
export function startServe(services: string[], given: Environment = {}, timeoutMs?: number): Promise<Hexad> {
  return serve(services, given, { timeoutMs });
}

/** The same with a TLS port, to which plain REST calls are redirected as by default. Its replicas have none. */
export function startServeWithTls(services: string[], given: Environment = {}): Promise<Hexad> {
  return serve(services, given, { withTls: true });
}

/** With HEXAD_TEST_ETCD, kv keeps its data in the shared etcd, and only its rate limits in Redis. */
function sharedEtcdEnv(): Environment {
  const urls = process.env.HEXAD_TEST_ETCD_URLS;
  return urls ? { HEXAD_KV_ETCD_URLS: urls, HEXAD_KV_ETCD_PREFIX: randomUUID() } : {};
}

async function serve(services: string[], given: Environment, options: { withTls?: boolean; timeoutMs?: number }) {
  const { withTls, timeoutMs } = options;
  const redis = "HEXAD_REDIS_URL" in given ? {} : { ...testRedisEnv(), ...sharedEtcdEnv() };
  const files = new TempDir();
  const identity = withTls ? await signedByPrivateCa(files) : undefined;
  const tls = identity && { HEXAD_TLS_CERT: identity.cert, HEXAD_TLS_KEY: identity.key, HEXAD_REQUIRE_HTTPS: "" };
  const defaults = {
    HEXAD_DATA_DIR: files.join("data"),
    HEXAD_ADMIN_TOKEN: "test-admin-token",
    HEXAD_REQUIRE_HTTPS: "false",
  };
  const settings = { ...defaults, ...redis, ...given };
  const child = spawnHexad(["serve", ...services], { ...settings, ...tls });
  const [ready] = await untilStarted(child, files, () => /^.*"msg":"ready".*\n/m.exec(child.stdout), timeoutMs);
  const info = { ...(JSON.parse(ready) as Addresses), adminToken: settings.HEXAD_ADMIN_TOKEN, caFile: identity?.ca };
  return new Hexad(child, info, { ...settings, HEXAD_URL: info.httpUrl }, files);
}
