export { acquireLease, fenceLua, type Lease, type LeaseOptions, lockKey, parseLockName, withLease } from "./lease.ts";
export { leaseExpired } from "./errors.ts";
