import { totalmem } from "node:os";
import { getHeapSpaceStatistics, getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { Gauge, type Registry } from "prom-client";
import { MIN_LIMIT_MEGABYTES } from "../settings.ts";

const MIB = 1 << 20;

/** What a process takes beside its objects and buffers: Node's code, compiled code and the young generation. */
const FIXED_BYTES = 112 * MIB;

/** Both halves together. It is Node 20's limit; Node 24 lets them grow to 128 MiB. */
const YOUNG_GENERATION_BYTES = 32 * MIB;

/**
 * V8 lets the heap grow to four times what is alive, unless it sees a small container. Under a limit of this size, our
 * forced collections would come first, and they stop the replica where V8's own work beside it.
 */
const SMALL_LIMIT_MEGABYTES = 1024;
const SMALL_HEAP_GROWTH_PERCENT = 50;

/** One turn of the event loop can bring thousands of calls, so a timer alone would look too late. */
const CALLS_PER_LOOK = 32;
const LOOK_INTERVAL_MS = 100;

/** Forced collections take at most a tenth of the time. */
const REST_PER_COLLECTION = 9;

/** The container's limit, or else the machine's memory. */
export function availableMegabytes(): number {
  return Math.floor(Math.min(process.constrainedMemory() || Infinity, totalmem()) / MIB);
}

/**
 * Follows the memory that objects and buffers hold. The resident size would not do: it hardly falls once it has risen,
 * so a replica that went by it would never recover.
 */
export class MemoryMonitor {
  /** The rest of the limit is for garbage, and for what admitted calls have yet to allocate. */
  readonly allowedBytes: number;
  private readonly criticalBytes: number;
  private readonly timer = setInterval(() => {
    limitYoungGeneration();
    this.look();
  }, LOOK_INTERVAL_MS).unref();
  private used = 0;
  private callsUntilLook = 0;
  private restUntil = 0;

  constructor(limitMegabytes: number, registry: Registry) {
    const usable = Math.min(
      Math.max(limitMegabytes, MIN_LIMIT_MEGABYTES) * MIB - FIXED_BYTES,
      getHeapStatistics().heap_size_limit,
    );
    if (limitMegabytes <= SMALL_LIMIT_MEGABYTES)
      setFlagsFromString(`--heap-growing-percent=${SMALL_HEAP_GROWTH_PERCENT}`);
    this.allowedBytes = usable * 0.55;
    this.criticalBytes = usable * 0.8;
    const pressure: Gauge = new Gauge({
      name: "hexad_memory_pressure",
      help: "Memory held by objects and buffers, as a share of that at which calls are shed.",
      registers: [registry],
      collect: () => pressure.set(this.used / this.allowedBytes),
    });
  }

  get isCritical(): boolean {
    return this.used > this.criticalBytes;
  }

  hasRoomFor(bytes: number): boolean {
    if (--this.callsUntilLook < 0) this.look();
    return this.used + bytes <= this.allowedBytes;
  }

  stop(): void {
    clearInterval(this.timer);
  }

  private look(): void {
    this.callsUntilLook = CALLS_PER_LOOK;
    this.used = heldBytes();
    if (this.used <= this.allowedBytes || performance.now() < this.restUntil) return;
    // V8 knows nothing of the limit, and much of this may be garbage.
    const startedAt = performance.now();
    collectGarbage();
    this.restUntil = performance.now() + REST_PER_COLLECTION * (performance.now() - startedAt);
    this.used = heldBytes();
  }
}

function heldBytes(): number {
  const { used_heap_size: objects, external_memory: buffers } = getHeapStatistics();
  return objects + buffers;
}

let growthFactor = 2;

/** V8 reads --max-semi-space-size only as it starts, but this flag whenever the young generation would grow. */
function limitYoungGeneration(): void {
  const size = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space")?.space_size ?? 0;
  const wanted = size < YOUNG_GENERATION_BYTES ? 2 : 1;
  if (wanted !== growthFactor) setFlagsFromString(`--semi-space-growth-factor=${(growthFactor = wanted)}`);
}

let collect: (() => void) | undefined;

function collectGarbage(): void {
  if (collect === undefined) {
    setFlagsFromString("--expose-gc");
    collect = runInNewContext("gc") as () => void;
  }
  collect();
}
