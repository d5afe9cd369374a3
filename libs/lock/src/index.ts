export { acquireLease, fenceLua, type Lease, type LeaseOptions, lockKey, withLease } from "./lease.ts";
export { leaseExpired } from "./errors.ts";
