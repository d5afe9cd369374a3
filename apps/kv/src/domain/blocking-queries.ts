import type { Blocking } from "@hexad/contracts/hexad/kv/v1/common_pb";
import type { RequestContext } from "@hexad/service";
import type { AnswerMemory } from "./answer-memory.ts";
import type { Datacenter, Datacenters } from "./datacenters.ts";
import { nanosOf } from "./durations.ts";
import { tooMany } from "./errors.ts";
import type { Size } from "./room.ts";
import type { Target, Waiter } from "./waiters.ts";

const DEFAULT_WAIT_MS = 300_000;
const MAX_WAIT_MS = 600_000;

export interface BlockingRead<Result> {
  datacenter: Datacenter;
  target: Target;
  blocking: Blocking | undefined;
  /** Its signal is costly to make, so only a read that waits asks for it. */
  context: Pick<RequestContext, "signal" | "markIdle">;
  /** Reads and authorises, each time anew. */
  read: () => Promise<Result>;
  /** Memory is reserved for the result that is returned, and none is held during the wait. */
  memory: AnswerMemory;
  sizeOf: (result: Result) => Size | undefined;
}

/** Lets requests wait for changes. It limits their number, and wakes them all when the server shuts down. */
export class BlockingQueries {
  constructor(
    private readonly datacenters: Datacenters,
    private readonly capacity: number,
    private readonly draining: AbortSignal,
  ) {
    draining.addEventListener("abort", () => {
      for (const { waiters } of datacenters.all) waiters.restarted(waiters.index);
    });
  }

  get count(): number {
    return this.datacenters.all.reduce((count, { waiters }) => count + waiters.count, 0);
  }

  get closing(): boolean {
    return this.draining.aborted;
  }

  enter({ waiters }: Datacenter, target: Target): Waiter {
    if (this.count >= this.capacity) throw tooMany("waiting", this.capacity);
    return waiters.add(target);
  }

  /** A blocking query: the first result whose index is higher than the caller's, or the one at the end of the wait. */
  read<Result extends { index: number }>(query: BlockingRead<Result>): Promise<Result> {
    const { blocking } = query;
    return blocking?.index ? this.block(query, blocking) : query.memory.read(query.read, query.sizeOf);
  }

  private async block<Result extends { index: number }>(query: BlockingRead<Result>, blocking: Blocking) {
    using waiter = this.enter(query.datacenter, query.target);
    const endsAt = performance.now() + waitMs(blocking);
    let seen: number | undefined;
    let moved = false;

    // A function of its own, so that a sleeping query keeps no result alive.
    const poll = async (restarted: boolean) => {
      const last = this.closing || performance.now() >= endsAt;
      const result = await query.read();
      // A failover can take a change back, and then the index falls.
      moved ||= restarted && seen !== undefined && result.index !== seen;
      seen = result.index;
      return last || moved || result.index > blocking.index ? result : undefined;
    };
    for (;;) {
      const { restarted } = waiter.takeNotice();
      const result = await query.memory.read(
        () => poll(restarted),
        (found) => found && query.sizeOf(found),
      );
      if (result) return result;
      query.memory.release();
      query.context.markIdle?.();
      await waiter.sleep(Math.ceil(endsAt - performance.now()) + 1, query.context.signal);
    }
  }
}

/** With jitter, so that queries that began together do not all end together. */
export function waitMs({ wait }: Pick<Blocking, "wait">): number {
  const asked = wait ? nanosOf(wait) / 1e6 : 0;
  return (asked > 0 ? Math.min(asked, MAX_WAIT_MS) : DEFAULT_WAIT_MS) * (1 + Math.random() / 16);
}
