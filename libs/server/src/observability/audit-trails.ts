import { auditSettings, AuditTrail, EventStore } from "@hexad/audit";
import { messageOf } from "@hexad/errors";
import { Jobs } from "@hexad/jobs";
import { isOutage, Redis } from "@hexad/redis";
import { type Environment, readSettings, servicePrefix } from "@hexad/service";
import { Counter } from "prom-client";
import type { Telemetry } from "./telemetry.ts";

const TRIM_INTERVAL_MS = 3_600_000;

/** Joins each service's audit trail to the log, the metrics and its Redis. */
export class AuditTrails {
  private readonly stored: Counter<"service">;
  private readonly lost: Counter<"service">;

  constructor(
    private readonly env: Environment,
    private readonly telemetry: Telemetry,
    private readonly onStop: (step: () => unknown) => void,
  ) {
    const counter = (name: string, help: string) =>
      new Counter({ name, help, labelNames: ["service"], registers: [telemetry.registry] });
    this.stored = counter("hexad_audit_events_stored_total", "Audit events that were stored in Redis.");
    this.lost = counter(
      "hexad_audit_events_not_stored_total",
      "Audit events that are only in the log, as Redis failed.",
    );
  }

  /** Without a Redis, the events go to the log alone. */
  open(service: string, redisUrl?: () => string): AuditTrail {
    const settings = readSettings(auditSettings, this.env, service);
    const log = this.telemetry.log.child({ service });
    const url = settings.toRedis ? redisUrl : undefined;
    let redis: Promise<Redis> | undefined;
    let events: Promise<EventStore> | undefined;
    let isFailing = false;

    // A connection of its own, so that a search of the trail delays no request.
    const connect = (to: () => string) =>
      (redis = Redis.connect({ url: to, prefix: servicePrefix(service, this.env), name: "hexad-audit" }));
    const store = url && (() => (events ??= connect(url).then((connection) => new EventStore(connection, settings))));
    const trail = new AuditTrail(service, {
      log: settings.toLog && log.level !== "silent" ? this.telemetry.writeLine : undefined,
      store: store || undefined,
      onStored: (count) => {
        isFailing = false;
        this.stored.inc({ service }, count);
      },
      onLost: (count, cause) => {
        if (!isFailing) log.warn(`audit events are not being stored: ${messageOf(cause)}`);
        isFailing = true;
        this.lost.inc({ service }, count);
      },
    });
    if (!store) return trail;

    // An alert can see a counter rise only if it was there before.
    this.lost.inc({ service }, 0);
    const jobs = new Jobs({ warn: (message) => log.warn(message), isOutage });
    jobs.repeat("trimming the audit trail", TRIM_INTERVAL_MS, async () => (await store()).trim());
    this.onStop(async () => {
      await Promise.all([jobs.stop(), trail.flush()]);
      (await redis?.catch(() => undefined))?.close();
    });
    return trail;
  }
}
