import { Counter, Gauge, type Registry } from "prom-client";
import { overloaded } from "./errors.ts";
import type { MemoryWatch } from "./memory-watch.ts";
import type { Visit } from "./visit.ts";

/** So many calls, in this share of the memory, are taken unless it is critical: caches and garbage must not close us. */
const FEW_CALLS = 64;
const FEW_CALLS_SHARE = 0.2;

/** A body is held as it came, joined and decoded. An answer is held as it was read, and encoded. */
const BODY_COPIES = 3;
const ANSWER_COPIES = 2;
const MAX_COUNTED_BYTES = 4 << 20;

/** An RPC's next answer is expected to be about as large as its last so many. */
const ANSWERS_AVERAGED = 16;

/** Refusals take memory too, until they are sent. Past this many, connections that bring more calls are closed. */
const MAX_UNSENT_REFUSALS = 10_000;

/** What is known of one RPC's calls. */
export interface Habits {
  readonly essential: boolean;
  answerBytes: number;
}

/** Decides which calls a replica has room for. It refuses the rest before their body or Redis costs anything. */
export class Overload {
  private working = 0;
  private unsentRefusals = 0;
  /** What the bodies and answers of admitted calls will take, since they come after the decision. */
  private promisedBytes = 0;
  private readonly shed: Counter<"service" | "cause">;
  /** Made once: a stack trace would cost more than most answers. */
  private readonly refusal = overloaded();

  constructor(
    private readonly maxWorking: number,
    private readonly memory: MemoryWatch,
    registry: Registry,
  ) {
    const registers = [registry];
    this.shed = new Counter({
      name: "hexad_requests_shed_total",
      help: "Calls refused for lack of room.",
      labelNames: ["service", "cause"],
      registers,
    });
    const working: Gauge = new Gauge({
      name: "hexad_requests_working",
      help: "Calls in progress, without those that only wait.",
      registers,
      collect: () => working.set(this.working),
    });
  }

  /** Throws OVERLOADED, or counts the call until it ends or says that it only waits. */
  admit(visit: Visit, habits: Habits): void {
    const bytes =
      BODY_COPIES * counted(visit.headers["content-length"]) + ANSWER_COPIES * Math.ceil(habits.answerBytes);
    const cause = this.shortage(bytes, habits.essential);
    if (cause !== undefined) this.refuse(visit, cause);
    this.working++;
    this.promisedBytes += bytes;
    visit.release = () => {
      this.working--;
      this.promisedBytes -= bytes;
      const answered = visit.failure ? 0 : counted(visit.answerBytes || visit.exchange.sentBytes);
      if (answered > 0) habits.answerBytes += (answered - habits.answerBytes) / ANSWERS_AVERAGED;
    };
  }

  private shortage(bytes: number, essential: boolean): "requests" | "memory" | undefined {
    const { memory, working } = this;
    if (working >= (essential ? 2 : 1) * this.maxWorking) return "requests";
    const promised = this.promisedBytes + bytes;
    if (essential || memory.hasRoomFor(promised)) return undefined;
    const areFew = working === 0 || (working < FEW_CALLS && promised <= FEW_CALLS_SHARE * memory.allowedBytes);
    return areFew && !memory.isCritical ? undefined : "memory";
  }

  private refuse(visit: Visit, cause: string): never {
    this.shed.inc({ service: visit.site.service, cause });
    visit.release = () => this.unsentRefusals--;
    if (++this.unsentRefusals > MAX_UNSENT_REFUSALS) visit.exchange.stream?.session?.destroy();
    throw this.refusal;
  }
}

function counted(size: unknown): number {
  return Math.min(Number(size) || 0, MAX_COUNTED_BYTES);
}
