import { Counter, Gauge, type Registry } from "prom-client";
import { overloaded } from "./errors.ts";
import type { MemoryWatch } from "./memory-watch.ts";
import type { Visit } from "./visit.ts";

/** So many calls are taken whatever the memory holds: caches alone must not close a replica for good. */
const ALWAYS_TAKEN = 8;

/** A body is held as it came, joined and decoded. */
const BODY_COPIES = 3;
const MAX_COUNTED_BODY_BYTES = 4 << 20;

/** Decides which calls a replica has room for. It refuses the rest before their body or Redis costs anything. */
export class Overload {
  private working = 0;
  /** What the bodies of admitted calls will take, since they arrive after the decision. */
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
  admit(visit: Visit, essential: boolean): void {
    const bytes = BODY_COPIES * Math.min(Number(visit.headers["content-length"]) || 0, MAX_COUNTED_BODY_BYTES);
    const cause = this.shortage(bytes, essential);
    if (cause !== undefined) {
      this.shed.inc({ service: visit.site.service, cause });
      throw this.refusal;
    }
    this.working++;
    this.promisedBytes += bytes;
    visit.release = () => {
      this.working--;
      this.promisedBytes -= bytes;
    };
  }

  private shortage(bytes: number, essential: boolean): "requests" | "memory" | undefined {
    if (this.working >= (essential ? 2 : 1) * this.maxWorking) return "requests";
    if (essential || this.memory.hasRoomFor(this.promisedBytes + bytes)) return undefined;
    return this.working < ALWAYS_TAKEN && !this.memory.isCritical ? undefined : "memory";
  }
}
