import { invalidArgument } from "@hexad/errors";
import { deadlineExceeded } from "./errors.ts";
import type { Exchange } from "./exchange.ts";

const UNIT_MS: Record<string, number> = { H: 3_600_000, M: 60_000, S: 1000, m: 1, u: 1e-3, n: 1e-6 };

/** A longer timer would fire at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Aborts the exchange at the time that gRPC's or Connect's timeout header asks for, if there is one. */
export function startDeadline(exchange: Exchange): NodeJS.Timeout | undefined {
  const { "grpc-timeout": grpc, "connect-timeout-ms": connect } = exchange.headers;
  if (grpc === undefined && connect === undefined) return undefined;
  const [, amount, unit = ""] = /^(\d{1,10})([HMSmun])$/.exec(String(grpc ?? `${String(connect)}m`)) ?? [];
  const ms = Number(amount) * (UNIT_MS[unit] ?? NaN);
  if (Number.isNaN(ms))
    throw invalidArgument(grpc === undefined ? "connect-timeout-ms" : "grpc-timeout", "is malformed");
  return setTimeout(() => exchange.abort(deadlineExceeded()), Math.min(ms, MAX_TIMER_MS));
}
