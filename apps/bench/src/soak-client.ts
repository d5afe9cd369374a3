import type { OutgoingHttpHeaders } from "node:http";
import type { Client } from "@connectrpc/connect";
import { KvService } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { PagespeedService } from "@hexad/contracts/hexad/pagespeed/v1/pagespeed_pb";
import { PasswordsService } from "@hexad/contracts/hexad/passwords/v1/passwords_pb";
import { type Answer, type Hexad, rpcProtocols } from "@hexad/testing";
import { createToken, KV_HEADERS } from "./kv-server.ts";

export type Service = "passwords" | "breach" | "kv" | "tpu" | "flows" | "pagespeed";

interface Call {
  body?: string;
  headers?: OutgoingHttpHeaders;
  /** The default is 200. Any other fails the run. */
  status?: number;
}

/** Calls a `hexad dev` with each service's own key, over TLS. */
export class SoakClient {
  calls = 0;
  readonly kv: Client<typeof KvService>;
  /** One for each RPC protocol. */
  readonly passwords: Client<typeof PasswordsService>[];
  private readonly credentials: Record<Service, OutgoingHttpHeaders>;

  private constructor(
    private readonly hexad: Hexad,
    readonly samplePage: string,
  ) {
    const { breach, tpu, flows, pagespeed } = hexad.info.keys ?? {};
    this.kv = hexad.client(KvService, "grpc", KV_HEADERS);
    this.passwords = rpcProtocols.map((protocol) => hexad.client(PasswordsService, protocol));
    this.credentials = {
      passwords: {},
      breach: { "hibp-api-key": breach?.secret },
      kv: KV_HEADERS,
      tpu: { authorization: `Bearer ${tpu?.secret ?? ""}` },
      flows: {
        authorization: `Basic ${btoa(`${flows?.id ?? ""}:${flows?.secret ?? ""}`)}`,
        "content-type": "application/x-www-form-urlencoded",
      },
      pagespeed: { "x-goog-api-key": pagespeed?.secret },
    };
  }

  static async of(hexad: Hexad): Promise<SoakClient> {
    const { httpUrl: url, adminToken } = hexad.info;
    await createToken({ name: "Hexad", url, adminToken, child: hexad.child });
    return new SoakClient(hexad, (await hexad.admin(PagespeedService).getCapabilities({})).sampleUrl);
  }

  get asAdmin(): OutgoingHttpHeaders {
    return { "x-consul-token": this.hexad.info.adminToken };
  }

  /** `line` is a method and a path. */
  async rest(service: Service, line: string, { body, headers, status = 200 }: Call = {}): Promise<Answer> {
    const [method, path = ""] = line.split(" ");
    const sent = { ...this.credentials[service], ...headers };
    const answer = await this.counted(this.hexad.request(path, { method, body, headers: sent }));
    if (answer.status !== status) throw new Error(`${line} got ${answer.status}: ${answer.text}`);
    return answer;
  }

  counted<Result>(call: Promise<Result>): Promise<Result> {
    this.calls++;
    return call;
  }
}
