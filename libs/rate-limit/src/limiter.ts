import { Code, type ConnectError } from "@connectrpc/connect";
import { apiError, withHeaders } from "@hexad/errors";
import { batched, defineScript, type Redis } from "@hexad/redis";
import gcraLua from "./gcra.lua";

const gcra = defineScript<[granted: number, waitMicros: number][]>(gcraLua);

const MINUTE_MICROS = 60_000_000;

export interface RateLimiter {
  /** Counts one request of `subject`, across all replicas, or throws RATE_LIMITED. A refusal is not counted. */
  admit(subject: string, rpm: number): Promise<void>;
}

interface Ask {
  subject: string;
  rpm: number;
}

export function createRateLimiter(redis: Redis): RateLimiter {
  const secondsToWait = batched(async (asks: Ask[]) => {
    const groups = new Map<string, { rpm: number; positions: number[] }>();
    asks.forEach(({ subject, rpm }, position) => {
      // A new limit starts afresh: a debt in the old one's time would hold back a raised limit for up to a minute.
      const meter = `${rpm}:${subject}`;
      const group = groups.get(meter);
      if (group) group.positions.push(position);
      else groups.set(meter, { rpm, positions: [position] });
    });
    const replies = await redis.runBatch(
      gcra,
      [...groups.keys()].map((meter) => redis.key(`{rate}:${meter}`)),
      [...groups.values()].flatMap(({ rpm, positions }) => [...pace(rpm), positions.length]),
    );
    const waits = new Array<number>(asks.length).fill(0);
    [...groups.values()].forEach(({ positions }, group) => {
      const [granted, waitMicros] = replies[group] ?? [0, 0];
      for (const refused of positions.slice(granted)) waits[refused] = Math.max(1, Math.ceil(waitMicros / 1e6));
    });
    return waits;
  });

  return {
    async admit(subject, rpm) {
      const seconds = await secondsToWait({ subject, rpm });
      if (seconds > 0) throw rateLimited(seconds);
    },
  };
}

/** A burst is a second's worth. It comes out of the minute's allowance, so that no 60 seconds hold more than `rpm`. */
export function pace(rpm: number): [intervalMicros: number, burst: number] {
  const burst = Math.max(1, Math.floor(rpm / 60));
  return [Math.ceil(MINUTE_MICROS / (rpm - burst + 1)), burst];
}

function rateLimited(seconds: number): ConnectError {
  const message = `Rate limit is exceeded. Try again in ${seconds} seconds.`;
  const error = apiError(Code.ResourceExhausted, "RATE_LIMITED", message, { retry_after: String(seconds) });
  return withHeaders(error, { "retry-after": String(seconds) });
}
