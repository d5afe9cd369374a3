import { createServer, type Server } from "node:http";
import { NodeExchange, type RestReply, textReply } from "@hexad/transcoder";
import type { Telemetry } from "../observability/telemetry.ts";

export type Phase = "starting" | "ready" | "draining";

export function readinessReply(phase: Phase): RestReply {
  return textReply(phase === "ready" ? 200 : 503, `${phase}\n`);
}

/** Probes and metrics. Readiness ignores Redis: taking every replica out would hide the API's own "try again". */
export function createOpsServer(phase: () => Phase, telemetry: Telemetry): Server {
  async function answer(path: string): Promise<RestReply> {
    if (path === "/healthz") return textReply(200, "ok\n");
    if (path === "/readyz") return readinessReply(phase());
    if (path !== "/metrics") return textReply(404, "this port serves /healthz, /readyz and /metrics\n");
    return {
      status: 200,
      headers: { "content-type": telemetry.registry.contentType },
      body: await telemetry.metrics(),
    };
  }
  return createServer((request, response) => {
    const exchange = new NodeExchange(request, response);
    answer(exchange.path).then(
      (reply) => exchange.send(reply),
      () => exchange.destroy(),
    );
  });
}
