import http, { type IncomingMessage, type RequestOptions } from "node:http";
import https from "node:https";
import type { Readable } from "node:stream";
import {
  checkClientTls,
  commonSettings,
  type Environment,
  readClientTls,
  readSettings,
  type SettingsOf,
} from "@hexad/service";
import { unreachable } from "./errors.ts";

const CONNECT_TIMEOUT_MS = 5000;

/** A service as the console reaches it. */
export class Upstream {
  constructor(
    readonly name: string,
    readonly url: string,
    /** Where its clients reach it. */
    readonly publicUrl: string,
    private readonly settings: SettingsOf<typeof commonSettings>,
  ) {}

  get adminToken(): string {
    return this.settings.adminTokens?.[0] ?? "";
  }

  /** Read for each call, so that a renewed certificate takes effect. */
  tls() {
    return readClientTls(this.settings);
  }

  async send(path: string, options: RequestOptions, body?: Readable): Promise<IncomingMessage> {
    try {
      const isTls = this.url.startsWith("https:");
      const outgoing = (isTls ? https : http).request(this.url + path, {
        ...options,
        ...(isTls && (await this.tls())),
      });
      return await new Promise((resolve, reject) => {
        const giveUp = () => outgoing.socket?.connecting && outgoing.destroy(new Error("the connection timed out"));
        const timer = setTimeout(giveUp, CONNECT_TIMEOUT_MS);
        outgoing
          .on("response", resolve)
          .on("error", reject)
          .on("close", () => clearTimeout(timer));
        if (body) body.pipe(outgoing);
        else outgoing.end();
      });
    } catch (error) {
      throw unreachable(this.name, error);
    }
  }
}

/** Those of the services that the settings give an address for. */
export function upstreamsOf(services: string[], env: Environment): Upstream[] {
  return services.flatMap((name) => {
    const settings = readSettings(commonSettings, env, name);
    const { url, publicUrl } = settings;
    checkClientTls(settings);
    return url === undefined ? [] : [new Upstream(name, url, publicUrl ?? url, settings)];
  });
}
