import { Code } from "@connectrpc/connect";
import { codeToString } from "@connectrpc/connect/protocol-connect";
import { destination, type Logger, pino } from "pino";
import { collectDefaultMetrics, Registry } from "prom-client";
import { RequestMetrics } from "./request-metrics.ts";
import type { Visit } from "./visit.ts";

/** If nobody reads the log, lines past this are dropped, so that the server neither blocks nor grows. */
const MAX_UNWRITTEN_LOG_BYTES = 16 << 20;
const ACCESS_LOG_FLUSH_MS = 100;

/**
 * Logs and metrics. Both know a request only by its service, RPC, protocol, status and key id: paths and headers hold
 * accounts, prefixes and secrets. pino and prom-client stay off the per-request path, where they halve the rate.
 */
export class Telemetry {
  readonly log: Logger;
  readonly registry = new Registry();

  private readonly requests = new RequestMetrics();
  private readonly output: { write(text: string): unknown };
  private readonly logsRequests: boolean;
  private accessLines = "";

  constructor(level: string, output?: { write(text: string): unknown }) {
    this.output = output ?? destination({ fd: 1, sync: false, maxLength: MAX_UNWRITTEN_LOG_BYTES });
    this.log = pino({ level, base: null, formatters: { level: (label) => ({ level: label }) } }, this.output);
    this.logsRequests = this.log.isLevelEnabled("info");
    collectDefaultMetrics({ register: this.registry });
  }

  record(visit: Visit): void {
    const { protocol, caller } = visit;
    const { service } = visit.site;
    const rpc = visit.method?.name ?? "";
    const status = statusOf(visit);
    const ms = performance.now() - visit.startedAt;
    this.requests.observe({ service, rpc, protocol, status }, ms / 1000);
    if (!this.logsRequests) return;
    if (this.accessLines === "") setTimeout(() => this.flush(), ACCESS_LOG_FLUSH_MS).unref();
    const key = caller ? `,"key":${JSON.stringify(caller.id)}` : "";
    this.accessLines += `{"level":"info","time":${Date.now()},"service":"${service}","rpc":"${rpc}","protocol":"${protocol}","status":"${status}","ms":${ms.toFixed(2)}${key},"msg":"request"}\n`;
  }

  flush(): void {
    if (this.accessLines !== "") this.output.write(this.accessLines);
    this.accessLines = "";
  }

  async metrics(): Promise<string> {
    return `${await this.registry.metrics()}${this.requests.render()}`;
  }
}

/** The HTTP status for REST, and the code's name for RPCs. */
function statusOf({ protocol, outcome, exchange }: Visit): string {
  const vanished = exchange.aborted?.code === Code.Canceled;
  if (protocol === "rest") return vanished ? "499" : String(exchange.response.statusCode);
  // Without an outcome, Connect turned the message away before any handler ran.
  if (outcome === undefined) return vanished ? "canceled" : "malformed";
  return outcome === "ok" ? outcome : codeToString(outcome);
}
