import { Code, type ConnectError } from "@connectrpc/connect";
import { apiError } from "@hexad/errors";

export function lockBusy(lock: string): ConnectError {
  return apiError(Code.Aborted, "LOCK_BUSY", `another process holds the ${lock} lock; try again when it is done`, {
    lock,
  });
}

/** The holder was paused or cut off for too long, so someone else may own the lock by now. */
export function leaseExpired(lock: string): ConnectError {
  return apiError(Code.Aborted, "LEASE_EXPIRED", `the lease on the ${lock} lock ran out; try again`, { lock });
}
