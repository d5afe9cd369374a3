import { Code } from "@connectrpc/connect";
import { codeToString } from "@connectrpc/connect/protocol-connect";
import { reasonOf } from "@hexad/errors";
import { destination, type Logger, pino } from "pino";
import { collectDefaultMetrics, Counter, Registry } from "prom-client";
import { RecentCalls } from "./recent-calls.ts";
import { RequestMetrics } from "./request-metrics.ts";
import type { Traces } from "./traces.ts";
import type { ServerRequest } from "../request.ts";

/** If nobody reads the log, lines past this are dropped, so that the server neither blocks nor grows. */
const MAX_UNWRITTEN_LOG_BYTES = 16 << 20;
const ACCESS_LOG_FLUSH_MS = 100;

/** Until it is written, a line is a dozen joined strings, which each garbage collection would copy. */
const ACCESS_LOG_FLUSH_LENGTH = 32 << 10;

/** The failures that are the server's, and not the caller's. */
const SERVER_FAULTS = new Set([Code.Internal, Code.Unknown, Code.Unavailable, Code.DataLoss]);

/**
 * Logs, metrics and traces. All know a request only by its service, RPC, protocol, status and key id: paths and headers hold
 * accounts, prefixes and secrets. pino and prom-client stay off the per-request path, where they halve the rate.
 */
export class Telemetry {
  readonly log: Logger;
  readonly registry = new Registry();
  traces?: Traces;

  private readonly errors = new Counter({
    name: "hexad_request_errors_total",
    help: "Calls that failed through no fault of the caller.",
    labelNames: ["service", "reason"],
    registers: [this.registry],
  });
  private readonly requests = new RequestMetrics();
  private readonly recent = new Map<string, RecentCalls>();
  private readonly output: { write(text: string): unknown };
  private readonly logsRequests: boolean;
  private accessLines = "";
  private flushTimer: NodeJS.Timeout | undefined;
  private readonly last = { time: 0, timeText: "0", id: "", keyMember: ',"key":""' };

  constructor(level: string, output?: { write(text: string): unknown }) {
    this.output = output ?? destination({ fd: 1, sync: false, maxLength: MAX_UNWRITTEN_LOG_BYTES });
    this.log = pino({ level, base: null, formatters: { level: (label) => ({ level: label }) } }, this.output);
    this.logsRequests = this.log.isLevelEnabled("info");
    collectDefaultMetrics({ register: this.registry });
  }

  record(request: ServerRequest): void {
    const { protocol, principal, failure } = request;
    const service = request.service.name;
    const rpc = request.method?.name ?? "";
    const status = statusOf(request);
    const ms = performance.now() - request.startedAt;
    const labels = this.requests.observe({ service, rpc, protocol, status }, ms / 1000);
    const fault = failure && SERVER_FAULTS.has(failure.code) ? (reasonOf(failure) ?? "INTERNAL") : undefined;
    if (fault !== undefined) this.errors.inc({ service, reason: fault });
    this.recentCalls(service).count(request.startedAt + ms, fault);
    const traceId = this.traces?.record(request, status, fault !== undefined);
    if (!this.logsRequests) return;
    const key = principal ? this.keyMember(principal.id) : "";
    const reason = fault === undefined ? "" : `,"reason":"${fault}"`;
    const trace = traceId === undefined ? "" : `,"traceId":"${traceId}"`;
    this.writeLine(
      `{"level":"info","time":${this.timeText()},${labels},"ms":${twoPlaces(ms)}${key}${reason},"requestId":"${request.id}"${trace},"msg":"request"}\n`,
    );
  }

  /** Adds a finished line to the log. Such lines are written together, a little later. */
  writeLine = (line: string): void => {
    this.flushTimer ??= setTimeout(() => this.flush(), ACCESS_LOG_FLUSH_MS).unref();
    this.accessLines += line;
    if (this.accessLines.length > ACCESS_LOG_FLUSH_LENGTH) this.flush();
  };

  recentCalls(service: string): RecentCalls {
    let recent = this.recent.get(service);
    if (recent === undefined) this.recent.set(service, (recent = new RecentCalls()));
    return recent;
  }

  flush(): void {
    if (this.accessLines !== "") this.output.write(this.accessLines);
    this.accessLines = "";
    clearTimeout(this.flushTimer);
    this.flushTimer = undefined;
  }

  async metrics(): Promise<string> {
    return `${await this.registry.metrics()}${this.requests.render()}`;
  }

  /** Numbers are slow to write, and many requests end in one millisecond. */
  private timeText(): string {
    const now = Date.now();
    if (now !== this.last.time) Object.assign(this.last, { time: now, timeText: String(now) });
    return this.last.timeText;
  }

  private keyMember(id: string): string {
    if (id !== this.last.id) Object.assign(this.last, { id, keyMember: `,"key":${JSON.stringify(id)}` });
    return this.last.keyMember;
  }
}

/** As toFixed(2), in a third of the time. */
function twoPlaces(value: number): string {
  const hundredths = Math.round(value * 100);
  const fraction = hundredths % 100;
  return `${(hundredths - fraction) / 100}.${fraction < 10 ? "0" : ""}${fraction}`;
}

/** The HTTP status for REST, and the code's name for RPCs. */
function statusOf({ protocol, outcome, exchange }: ServerRequest): string {
  const vanished = exchange.aborted?.code === Code.Canceled;
  if (protocol === "rest") return vanished ? "499" : String(exchange.status ?? 500);
  // Without an outcome, Connect turned the message away before any handler ran.
  if (outcome === undefined) return vanished ? "canceled" : "malformed";
  return outcome === "ok" ? outcome : codeToString(outcome);
}
