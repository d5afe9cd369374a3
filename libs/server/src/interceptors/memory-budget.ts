import { answerTooLarge, overloaded } from "../errors.ts";
import type { MemoryMonitor } from "../observability/memory-monitor.ts";
import type { ServerRequest } from "../request.ts";

/** An answer under this size is covered by the load shedder's estimate, and never waits behind large ones. */
export const MIN_BUDGETED_BYTES = 256 << 10;

/** The share of the allowed memory that large answers may hold together. The rest keeps small calls working. */
const BUDGET_SHARE = 0.5;

const MAX_WAIT_MS = 15_000;

interface Waiter {
  request: ServerRequest;
  bytes: number;
  grant: () => void;
}

/** Lets only as many large answers be loaded at once as fit in memory. The others wait, in order of arrival. */
export class MemoryBudget {
  private readonly waiters = new Set<Waiter>();
  private readonly shared = new Map<object, { bytes: number; holders: number }>();
  private heldBytes = 0;

  constructor(private readonly memory: Pick<MemoryMonitor, "allowedBytes">) {}

  get hasWaiters(): boolean {
    return this.waiters.size > 0;
  }

  /** Resolves with a function that gives the bytes back before the request ends. */
  async reserve(request: ServerRequest, bytes: number): Promise<() => void> {
    if (bytes < MIN_BUDGETED_BYTES) return () => undefined;
    if (request.reservedBytes + bytes > this.memory.allowedBytes) throw answerTooLarge();
    // One that holds memory already must not queue behind those that wait for it.
    if (this.fits(request, bytes) && (!this.hasWaiters || request.reservedBytes > 0)) this.take(request, bytes);
    else await this.waitFor(request, bytes);
    if (request.exchange.aborted) {
      this.release(request);
      throw request.exchange.aborted;
    }
    let held = bytes;
    return () => {
      this.release(request, held);
      held = 0;
    };
  }

  /** Moves bytes from a request's own reservation to one that all the holders of an object have in common. */
  share(request: ServerRequest, object: object, bytes: number): void {
    if (bytes > request.reservedBytes || request.sharedObjects?.has(object)) return;
    const common = this.shared.get(object) ?? { bytes, holders: 0 };
    if (common.holders++ === 0) this.heldBytes += bytes;
    this.shared.set(object, common);
    (request.sharedObjects ??= new Set()).add(object);
    this.release(request, bytes);
  }

  /** For when the request has ended. */
  releaseAll(request: ServerRequest): void {
    this.release(request);
    if (request.sharedObjects === undefined) return;
    for (const object of request.sharedObjects) {
      const common = this.shared.get(object);
      if (common === undefined || --common.holders > 0) continue;
      this.shared.delete(object);
      this.heldBytes -= common.bytes;
    }
    request.sharedObjects = undefined;
    this.grantInOrder();
  }

  private release(request: ServerRequest, bytes = request.reservedBytes): void {
    const freed = Math.min(bytes, request.reservedBytes);
    if (freed === 0) return;
    this.take(request, -freed);
    this.grantInOrder();
  }

  private async waitFor(request: ServerRequest, bytes: number): Promise<void> {
    const waiter: Waiter = { request, bytes, grant: () => undefined };
    let timer: NodeJS.Timeout | undefined;
    const granted = new Promise<void>((resolve, reject) => {
      waiter.grant = resolve;
      timer = setTimeout(() => reject(overloaded()), MAX_WAIT_MS);
    });
    this.waiters.add(waiter);
    try {
      await request.exchange.untilAborted(granted);
    } finally {
      clearTimeout(timer);
      if (this.waiters.delete(waiter)) this.grantInOrder();
      else if (request.exchange.aborted) this.release(request);
    }
  }

  private grantInOrder(): void {
    let isBlocked = false;
    for (const waiter of this.waiters) {
      if (isBlocked && waiter.request.reservedBytes === 0) continue;
      if (!this.fits(waiter.request, waiter.bytes)) {
        isBlocked = true;
        continue;
      }
      this.waiters.delete(waiter);
      this.take(waiter.request, waiter.bytes);
      waiter.grant();
    }
  }

  /** A request that is alone may take more than the budget. */
  private fits(request: ServerRequest, bytes: number): boolean {
    const isAlone = this.heldBytes === request.reservedBytes;
    return isAlone || this.heldBytes + bytes <= BUDGET_SHARE * this.memory.allowedBytes;
  }

  private take(request: ServerRequest, bytes: number): void {
    this.heldBytes += bytes;
    request.reservedBytes += bytes;
  }
}
