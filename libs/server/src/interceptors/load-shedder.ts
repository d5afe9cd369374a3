import type { RunningService } from "@hexad/service";
import { Counter, Gauge, type Registry } from "prom-client";
import { overloaded } from "../errors.ts";
import type { MemoryMonitor } from "../observability/memory-monitor.ts";
import type { ServerRequest } from "../request.ts";
import { Callers } from "./callers.ts";
import { FairQueue } from "./fair-queue.ts";
import type { Interceptor } from "./interceptor.ts";
import { OWN_SEATS } from "./seats.ts";
import { type Load, type Place, Slot } from "./slot.ts";

/** So many calls, in this share of the memory, are taken unless it is critical: caches and garbage must not close us. */
const FEW_CALLS = 64;
const FEW_CALLS_SHARE = 0.2;

/** The share of the allowed memory that queued calls may hold. */
const QUEUE_SHARE = 0.2;

/** The share that one caller's essential calls may hold when others have used that up. */
const ESSENTIAL_QUEUE_SHARE = 0.025;

/** A larger call is neither essential, nor let past a shortage of memory. */
const SMALL_BYTES = 64 << 10;

type Cause = "requests" | "memory" | "queue";

/**
 * Decides when each call starts, before its body or the store costs anything. It follows Kubernetes' API Priority and
 * Fairness: a call costs seats by its size, and essential and ordinary calls each have their own seats, with a queue
 * for each caller. A call is refused only if there is no room for it to wait in, or it has waited for too long.
 */
export class LoadShedder {
  private readonly load: Load = { working: 0, reservedBytes: 0, queued: 0, queuedBytes: 0 };
  private readonly ordinary = new FairQueue();
  private readonly essential = new FairQueue();
  /** For the transport, which can ask the client for fewer calls. */
  onRefusal: ((request: ServerRequest) => void) | undefined;
  private readonly shed: Counter<"service" | "cause">;
  /** Made once: a stack trace would cost more than most answers. */
  private readonly refusal = overloaded();

  constructor(
    private readonly maxWorking: number,
    private readonly memory: MemoryMonitor,
    registry: Registry,
  ) {
    const registers = [registry];
    this.shed = new Counter({
      name: "hexad_requests_shed_total",
      help: "Calls refused for lack of room.",
      labelNames: ["service", "cause"],
      registers,
    });
    const gauge = (part: "working" | "queued", help: string) => {
      const metric: Gauge = new Gauge({
        name: `hexad_requests_${part}`,
        help,
        registers,
        collect: () => metric.set(this.load[part]),
      });
    };
    gauge("working", "Calls in progress, without those that only wait.");
    gauge("queued", "Calls that wait for their turn to start.");
  }

  interceptor({ essential = [], isEssential, authenticator }: RunningService): Interceptor {
    const callers = new Callers((headers) => authenticator?.credential?.(headers) ?? headers.authorization);
    return (rpc) => {
      const isWatch = rpc.method.methodKind === "server_streaming";
      const isAlwaysEssential = essential.includes(rpc.method);
      return {
        before: (request) => {
          const known = callers.ofCredential(request);
          const caller = known ?? callers.ofAddress(request);
          const bodyBytes = Number(request.headers["content-length"] ?? 0);
          const first =
            bodyBytes <= SMALL_BYTES &&
            (isAlwaysEssential || isEssential?.(rpc.method, request.exchange.parameters) === true);
          return this.admit(request, bodyBytes, {
            load: this.load,
            queue: first ? this.essential : this.ordinary,
            flow: first ? caller.essential : caller.ordinary,
            caller,
            sizes: caller.sizesOf(rpc, request.exchange),
            callers: known ? undefined : callers,
          });
        },
        after: isWatch ? (request) => request.markIdle() : undefined,
      };
    };
  }

  /** Refuses a call that has been queued for too long. */
  giveUpOn(request: ServerRequest): void {
    request.slot?.leaveQueue(this.refusalFor(request, "queue"));
  }

  /** Throws OVERLOADED, or returns a promise if the call must wait for its turn. */
  private admit(request: ServerRequest, bodyBytes: number, place: Place): Promise<void> | undefined {
    // Nothing would ever release its slot.
    if (request.exchange.aborted) throw request.exchange.aborted;
    const slot = new Slot(request, place, bodyBytes);
    const { queue, flow } = place;
    if (queue.tryTake(flow, slot.seats)) {
      const cause = this.shortage(slot, place);
      if (cause === undefined) {
        (request.slot = slot).start();
        return undefined;
      }
      queue.take(flow, -slot.seats);
      throw this.refusalFor(request, cause);
    }
    if (!this.mayWait(slot, place)) throw this.refusalFor(request, "queue");
    return (request.slot = slot).wait(() => {
      const cause = this.shortage(slot, place);
      return cause && this.refusalFor(request, cause);
    });
  }

  private mayWait({ bytesWhileQueued }: Slot, { queue, flow }: Place): boolean {
    const { allowedBytes } = this.memory;
    if (this.load.queuedBytes + bytesWhileQueued <= QUEUE_SHARE * allowedBytes || flow.length < OWN_SEATS) return true;
    return queue === this.essential && flow.length * bytesWhileQueued < ESSENTIAL_QUEUE_SHARE * allowedBytes;
  }

  /** A caller with few calls is let past the limits that others have reached, up to a point. */
  private shortage(slot: Slot, { caller, queue }: Place): Cause | undefined {
    const { memory, load, maxWorking } = this;
    // Only its own caller's work can stand in the way of an essential call.
    if (queue === this.essential) return caller.working >= 2 * maxWorking ? "requests" : undefined;
    const isQuiet = caller.working * FEW_CALLS < maxWorking;
    if (load.working >= (isQuiet ? 2 : 1) * maxWorking) return "requests";
    const reserved = load.reservedBytes + slot.expectedBytes;
    if (memory.hasRoomFor(reserved)) return undefined;
    const areFew =
      load.working === 0 || (load.working < FEW_CALLS && reserved <= FEW_CALLS_SHARE * memory.allowedBytes);
    return (areFew || (isQuiet && slot.expectedBytes <= SMALL_BYTES)) && !memory.isCritical ? undefined : "memory";
  }

  private refusalFor(request: ServerRequest, cause: Cause): Error {
    this.shed.inc({ service: request.service.name, cause });
    this.onRefusal?.(request);
    return this.refusal;
  }
}
