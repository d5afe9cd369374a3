import { addAbortListener } from "node:events";
import { STATUS_CODES } from "node:http";
import { isIPv6 } from "node:net";
import { createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { Health, HealthCheckResponse_ServingStatus as Serving } from "@hexad/contracts/grpc/health/v1/health_pb";
import { Dialer, type EgressPolicy, sendRequest, startTls } from "@hexad/egress";
import { messageOf } from "@hexad/errors";
import { SessionManager } from "@hexad/grpc-client";
import type { RunProbe } from "../domain/catalog/check-runner.ts";
import { hostAndPort, MAX_OUTPUT_BYTES } from "../domain/catalog/definitions.ts";
import type { CheckResult, Probe } from "../domain/catalog/records.ts";

const MAX_REDIRECTS = 10;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[?::1\]?)$/i;

/** Runs HTTP, TCP and gRPC checks, which reach only what the policy allows. */
export function prober(policy: EgressPolicy): RunProbe {
  return async (probe, nodeAddress, stopped) => {
    const run = { http: checkHttp, tcp: checkTcp, grpc: checkGrpc }[probe.type];
    // Consul's agent is on the service's own machine, so that is what a check means by `localhost`.
    const locate = (host: string) => {
      if (!LOOPBACK.test(host) || ["127.0.0.1", "::1"].includes(nodeAddress)) return host;
      return isIPv6(nodeAddress) ? `[${nodeAddress}]` : nodeAddress;
    };
    const result = await run({ probe, policy, locate, stopped }).catch((error: unknown) => ({
      status: "critical" as const,
      output: messageOf(error),
    }));
    return { ...result, output: `${titleOf(probe)}: ${result.output}` };
  };
}

interface Run {
  probe: Probe;
  policy: EgressPolicy;
  locate: (host: string) => string;
  stopped: AbortSignal;
}

/** Whoever may read the service sees this, so a URL loses its password and its query. */
function titleOf({ type, method, target }: Probe): string {
  if (type !== "http") return `${type === "tcp" ? "TCP connect" : "gRPC check"} ${target}`;
  const { origin, pathname } = new URL(target);
  return `HTTP ${method} ${origin}${pathname}`;
}

async function checkHttp({ probe, policy, locate, stopped }: Run): Promise<CheckResult> {
  const url = new URL(probe.target);
  url.hostname = locate(url.hostname);
  const given = Object.entries(probe.headers).map(([name, value]): [string, string] => [name.toLowerCase(), value]);
  const { status, body } = await sendRequest(policy, {
    url: url.href,
    method: probe.method,
    headers: { "user-agent": "Consul Health Check", accept: "text/plain, text/*, */*", ...Object.fromEntries(given) },
    body: probe.body || undefined,
    timeoutMs: probe.timeoutMs,
    maxResponseBytes: MAX_OUTPUT_BYTES,
    truncate: true,
    maxRedirects: probe.followsRedirects ? MAX_REDIRECTS : 0,
    tls: tlsOf(probe),
    signal: stopped,
  });
  const output = `${status} ${STATUS_CODES[status] ?? ""} Output: ${body.toString()}`;
  if (status >= 200 && status < 300) return { status: "passing", output };
  return { status: status === 429 ? "warning" : "critical", output };
}

function checkTcp(run: Run): Promise<CheckResult> {
  return withDialer(run, async (dialer) => {
    const { host, port } = addressOf(run.probe.target, run);
    await dialer.dial(host, port);
    return { status: "passing", output: "Success" };
  });
}

function checkGrpc(run: Run): Promise<CheckResult> {
  const { probe } = run;
  const [address = "", ...path] = probe.target.split("/");
  return withDialer(run, async (dialer) => {
    const { host, port } = addressOf(address, run);
    const plain = await dialer.dial(host, port);
    const socket = probe.grpcUseTls ? await startTls(plain, host, { ...tlsOf(probe), ALPNProtocols: ["h2"] }) : plain;
    const baseUrl = `${probe.grpcUseTls ? "https" : "http"}://${host}:${port}`;
    const sessionManager = new SessionManager(baseUrl, {}, { createConnection: () => socket });
    try {
      const health = createClient(
        Health,
        createGrpcTransport({ baseUrl, sessionManager, readMaxBytes: MAX_OUTPUT_BYTES }),
      );
      const { status } = await health.check({ service: path.join("/") }, { timeoutMs: probe.timeoutMs });
      if (status === Serving.SERVING) return { status: "passing", output: "success" };
      return { status: "critical", output: `its status is ${status in Serving ? Serving[status] : status}` };
    } finally {
      sessionManager.abort();
    }
  });
}

/** Disposing of the dialer closes its sockets, which ends whatever is still under way. */
async function withDialer({ policy, probe, stopped }: Run, use: (dialer: Dialer) => Promise<CheckResult>) {
  using dialer = new Dialer(policy);
  let stop: (reason: unknown) => void = () => undefined;
  const ended = new Promise<never>((_, reject) => (stop = reject));
  const timer = setTimeout(stop, probe.timeoutMs, new Error(`no answer within ${probe.timeoutMs / 1000} s`));
  const listener = addAbortListener(stopped, () => stop(stopped.reason));
  try {
    return await Promise.race([use(dialer), ended]);
  } finally {
    clearTimeout(timer);
    listener[Symbol.dispose]();
  }
}

function addressOf(text: string, { locate }: Run): { host: string; port: number } {
  const address = hostAndPort(text);
  if (address === undefined) throw new Error("it is no host and port");
  return { ...address, host: locate(address.host) };
}

function tlsOf({ tlsServerName, tlsSkipVerify }: Probe) {
  return { servername: tlsServerName || undefined, rejectUnauthorized: !tlsSkipVerify };
}
