import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import type { DescService } from "@bufbuild/protobuf";
import { type CallOptions, type Client, createClient, type Transport } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { Auth, type StatusResponse } from "@hexad/contracts/etcdserverpb/rpc_pb";
import { messageOf } from "@hexad/errors";
import { SessionManager } from "@hexad/grpc-client";
import { TOKEN_LOST } from "./errors.ts";
import { withFastUnary } from "./unary.ts";

export const DEFAULT_QUOTA_BYTES = 2 ** 31;

const METRICS_TIMEOUT_MS = 5000;

/** How a client proves who it is, and whom it trusts. The first three are paths of PEM files. */
export interface EtcdAccess {
  ca?: string;
  cert?: string;
  key?: string;
  user?: string;
  /** A function is asked at each login. */
  password?: string | (() => string | undefined);
}

export type Call<Service extends DescService, T> = (client: Client<Service>, options: CallOptions) => Promise<T>;

interface Connection {
  sessions: SessionManager;
  transport: Transport;
  /** Only a restart can change it, which ends the connection. */
  quotaBytes?: number;
  clients: Map<DescService, unknown>;
}

/** The connection to one member of a cluster. It is made when a call needs it. */
export class Member {
  private connection: Connection | undefined;
  private token: string | undefined;

  constructor(
    readonly url: string,
    private readonly access: EtcdAccess = {},
  ) {}

  /** One call, which logs in first if it must. It fails with etcd's own error. */
  async call<Service extends DescService, T>(service: Service, call: Call<Service, T>, options: CallOptions) {
    const send = async () => {
      const token = (this.token ??= await this.logIn(options));
      const headers = { ...(options.headers as Record<string, string>), ...(token && { token }) };
      return call(this.clientOf(service), { ...options, headers });
    };
    try {
      return await send();
    } catch (error) {
      // The last is the answer to a client that began before etcd asked for users.
      if (TOKEN_LOST.test(messageOf(error)) || messageOf(error).includes("user name is empty")) this.token = undefined;
      throw error;
    }
  }

  /** Undefined if it does not tell. Before version 3.6, only its metrics do. */
  async quotaBytes({ dbSizeQuota }: StatusResponse): Promise<number | undefined> {
    const connection = (this.connection ??= this.connect());
    connection.quotaBytes ??= Number(dbSizeQuota) || (await this.quotaInMetrics().catch(() => 0));
    return connection.quotaBytes > 0 ? connection.quotaBytes : undefined;
  }

  /** Ends its calls. A later one connects again, and reads the certificates again. */
  disconnect(): void {
    this.connection?.sessions.abort();
    this.connection = undefined;
  }

  private async logIn(options: CallOptions): Promise<string> {
    const { user: name, password: given } = this.access;
    if (name === undefined) return "";
    const password = typeof given === "function" ? given() : given;
    try {
      return (await this.clientOf(Auth).authenticate({ name, password }, options)).token;
    } catch (error) {
      if (messageOf(error).includes("authentication is not enabled")) return "";
      throw error;
    }
  }

  private clientOf<Service extends DescService>(service: Service): Client<Service> {
    const { transport, clients } = (this.connection ??= this.connect());
    if (!clients.has(service)) clients.set(service, createClient(service, transport));
    return clients.get(service) as Client<Service>;
  }

  private async quotaInMetrics(): Promise<number> {
    const options = { ...this.tlsFiles(), agent: false, signal: AbortSignal.timeout(METRICS_TIMEOUT_MS) };
    const response = await new Promise<http.IncomingMessage>((resolve, reject) =>
      (this.url.startsWith("https:") ? https : http).get(`${this.url}/metrics`, options, resolve).on("error", reject),
    );
    return Number(/^etcd_server_quota_backend_bytes (\S+)/m.exec(await text(response))?.[1]);
  }

  private tlsFiles() {
    const { access } = this;
    const [ca, cert, key] = [access.ca, access.cert, access.key].map((file) => file && readFileSync(file));
    return { ca, cert, key };
  }

  private connect(): Connection {
    const { url } = this;
    const sessions = new SessionManager(url, {}, this.tlsFiles());
    const transport = createGrpcTransport({
      baseUrl: url,
      sessionManager: sessions,
      acceptCompression: [],
      binaryOptions: { readUnknownFields: false },
    });
    return { sessions, transport: withFastUnary(transport, sessions), clients: new Map() };
  }
}
