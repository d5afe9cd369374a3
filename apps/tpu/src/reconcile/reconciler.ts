import { setTimeout as sleep } from "node:timers/promises";
import { reasonOf } from "@hexad/errors";
import { type Lease, withLease } from "@hexad/lock";
import type { Redis } from "@hexad/redis";
import { Store } from "../store/store.ts";
import { Pass, requireOwnHome, type Workshop } from "./pass.ts";

const RETRY_MS = 500;
/** Timers are noticed within this time. Everything else wakes it. */
const TICK_MS = 250;

/** Does the work behind the operations whenever this replica holds the lock, until it is stopped. */
export async function reconcile(redis: Redis, shop: Workshop, leaseMs: number, stopped: AbortSignal): Promise<void> {
  const lock = { name: "reconciler", tag: "tpu", ttlMs: leaseMs, waitMs: Infinity, signal: stopped };
  while (!stopped.aborted) {
    try {
      requireOwnHome(await shop.store.placed(), shop.driver);
      await withLease(redis, lock, (lease) => lead(redis, shop, lease, stopped));
    } catch (error) {
      if (error !== stopped.reason && reasonOf(error) !== "LEASE_EXPIRED") shop.onFailure(error);
    }
    await sleep(RETRY_MS, undefined, { signal: stopped }).catch(() => undefined);
  }
}

async function lead(redis: Redis, shop: Workshop, lease: Lease, stopped: AbortSignal): Promise<void> {
  const alarm = new Alarm();
  const control = await shop.driver.takeControl(alarm.ring);
  stopped.addEventListener("abort", alarm.ring);
  const term = new AbortController();
  try {
    using connection = await redis.another();
    void relayChanges(connection, alarm, term.signal);
    while (!stopped.aborted && !lease.signal.aborted) {
      if (!(await new Pass(shop, control, lease).run())) await alarm.wait(TICK_MS);
    }
  } finally {
    term.abort();
    stopped.removeEventListener("abort", alarm.ring);
    control.close();
  }
}

async function relayChanges(connection: Redis, alarm: Alarm, ended: AbortSignal): Promise<void> {
  while (!ended.aborted) {
    await Store.nextChange(connection).then(alarm.ring, () => sleep(RETRY_MS, undefined, { ref: false }));
  }
}

/** Remembers a ring that comes while nobody waits. */
class Alarm {
  private rung = false;
  private wake?: () => void;

  ring = (): void => {
    this.rung = true;
    this.wake?.();
  };

  async wait(ms: number): Promise<void> {
    if (!this.rung) {
      const timer = setTimeout(this.ring, ms);
      await new Promise<void>((resolve) => (this.wake = resolve));
      clearTimeout(timer);
    }
    this.rung = false;
  }
}
