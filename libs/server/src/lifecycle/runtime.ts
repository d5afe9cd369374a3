import type { Users } from "@hexad/oidc";
import type { Environment, SettingsOf } from "@hexad/service";
import type { Phase } from "../builtin/ops.ts";
import type { AuthFailures } from "../interceptors/auth-failures.ts";
import type { LoadShedder } from "../interceptors/load-shedder.ts";
import type { AuditTrails } from "../observability/audit-trails.ts";
import type { MemoryMonitor } from "../observability/memory-monitor.ts";
import type { RedisHealthMonitor } from "../observability/redis-health-monitor.ts";
import type { Telemetry } from "../observability/telemetry.ts";
import type { serverSettings } from "../settings.ts";

/** What all the services of one process share. */
export interface ServerRuntime {
  env: Environment;
  settings: SettingsOf<typeof serverSettings>;
  telemetry: Telemetry;
  redisHealth: RedisHealthMonitor;
  memory: MemoryMonitor;
  loadShedder: LoadShedder;
  authFailures: AuthFailures;
  auditTrails: AuditTrails;
  /** Absent without single sign-on. */
  users: Users | undefined;
  /** Aborts when the server is told to stop. It goes on serving until `draining` does. */
  stopping: AbortSignal;
  draining: AbortSignal;
  phase: () => Phase;
  httpsPort: () => number | undefined;
  /** Adds a step to the shutdown. Steps run last first. */
  onStop: (step: () => unknown) => void;
}
