import type { Catalog } from "../catalog/catalog.ts";
import type { Driver, Timeouts, WorkerController, WorkerState } from "../driver.ts";
import { dueAt } from "../due-times.ts";
import { failures } from "../errors.ts";
import type { Kind, NodeRecord, RecordOf, Resource } from "../model.ts";
import { siblingName } from "../names.ts";
import { waitsName } from "../queues/waiting.ts";
import { isOverdue } from "../resources/node-states.ts";
import { advanceQueued } from "../resources/queued-states.ts";
import { planFor } from "../resources/worker-spec.ts";
import type { Request } from "../scheduler/model.ts";
import { schedule } from "../scheduler/scheduler.ts";
import type { Leader, PlacedNode, RecordRef, Snapshot, TpuStore, Transaction } from "../tpu-store.ts";
import { admit, preempt, refuse } from "./admission.ts";
import { Capacity } from "./capacity.ts";
import { advancePlaced, advanceUnplaced, markFailed, removeNode } from "./node-progress.ts";
import { kindOf, QueueCache } from "./queue-cache.ts";

export interface ReconcilerDeps {
  store: TpuStore;
  catalog: Catalog;
  driver: Driver;
  timeouts: Timeouts;
  /** How long a deleted node's logs are kept. */
  logRetentionMs: number;
  /** Told of a step that failed. The next pass tries it again. */
  onFailure: (error: unknown) => void;
  /** Told when workers of a node or a job are ended because one of them has failed or is gone. */
  onWorkerLost?: (name: string, problem: string) => void;
}

/**
 * One run over everything that may need work. It stores each decision before acting on it, so a crash at any point leaves
 * the next pass all that it needs.
 */
export class ReconcilePass {
  private changed = false;
  private lastRemoval: Promise<unknown> = Promise.resolve();
  private readonly workers: Map<string, WorkerState>;

  /** The workers are listed before the records are read, so a worker that no record names is certainly an orphan. */
  constructor(
    private readonly deps: ReconcilerDeps,
    private readonly controller: WorkerController,
    private readonly leader: Leader,
    private readonly queues = new QueueCache(deps),
  ) {
    this.workers = controller.workers();
  }

  /** Returns whether it changed anything, in which case there may be more to do. */
  async run(): Promise<boolean> {
    let snapshot = await this.leader.snapshot();
    requireSameHome(snapshot.placed, this.deps.driver.home);
    const named = new Set(snapshot.placed.flatMap(({ launches, ending }) => [...launches, ...ending]));
    const orphans = [...this.workers.keys()].filter((launch) => !named.has(launch));
    await Promise.all([
      this.runAll(orphans, (launch) => this.controller.end(launch)),
      this.runAll(snapshot.placed, (node) => this.reconcilePlaced(node)),
      this.runAll(snapshot.due, (record) => this.reconcileDue(record)),
    ]);

    if (this.changed) snapshot = await this.leader.snapshot();
    const capacity = new Capacity(this.deps, this.controller, snapshot.placed);
    for (const queue of snapshot.queues) await this.serveQueue(queue, capacity);
    return this.changed;
  }

  private async reconcilePlaced(placed: PlacedNode): Promise<void> {
    const { name, state, pool, launches, ending } = placed;
    const runs = state === "READY" && launches.every((launch) => this.workers.get(launch)?.phase === "ready");
    if (runs && !isOverdue(placed, Date.now())) return;
    const { catalog, timeouts } = this.deps;
    // An autoscaler needs time to bring up a machine.
    const scheduleMs = catalog.pool(pool)?.autoscale ? timeouts.startMs : timeouts.scheduleMs;
    const ended = await Promise.all(ending.map((launch) => this.controller.end(launch)));
    const observed = { workers: this.workers, gone: ending.filter((_, i) => ended[i]) };
    const node = await this.change("nodes", name, async (tx, found) => {
      await advancePlaced(tx, found, observed, { ...timeouts, scheduleMs });
      return found;
    });
    if (node === undefined) return;
    const isEnding = node.placement?.ending.some((launch) => launches.includes(launch));
    if (isEnding && node.problem !== undefined) this.deps.onWorkerLost?.(name, node.problem);
    await this.launchMissing(node);
  }

  private async launchMissing(node: NodeRecord): Promise<void> {
    const { name, placement } = node;
    if (placement === undefined || placement.ending.length > 0 || Date.now() < placement.notBefore) return;
    const missing = placement.launches.filter((launch) => !this.workers.has(launch));
    if (missing.length === 0) return;
    const { catalog, driver } = this.deps;
    const plan = planFor(node, { catalog, runsScripts: driver.runsScripts });
    if (typeof plan === "string") {
      await this.change("nodes", name, async (tx, found) => {
        if (found.placement?.launches.length) await markFailed(tx, found, failures.notOffered(plan));
      });
      return;
    }
    await this.runAll(missing, (launch) => this.controller.launch({ ...plan, launch }));
  }

  private async reconcileDue({ kind, name }: RecordRef): Promise<void> {
    const deleted = await this.change(kind, name, async (tx, record) => {
      if (record.kind === "queuedResources") {
        await advanceQueued(tx, record);
      } else if (record.kind !== "nodes") {
        if (tx.now < (dueAt(record) ?? Infinity)) return undefined;
        if (record.kind === "logs") await this.deps.driver.logs.remove(record.nodeId, record.hosts);
        tx.remove(record);
      } else if (record.placement === undefined && record.state === "DELETING") {
        return record;
      } else if (record.placement === undefined) {
        await advanceUnplaced(tx, record);
      }
      return undefined;
    });
    if (deleted) await this.remove(deleted);
  }

  /** Each removal also updates the node's queued resource. They run one at a time, or they would conflict and retry. */
  private async remove({ name, id }: NodeRecord): Promise<void> {
    await this.controller.cleanUp(id);
    const removal = this.lastRemoval.then(() =>
      this.change("nodes", name, async (tx, node) => {
        await this.keepLogs(tx, node);
        await removeNode(tx, node);
      }),
    );
    this.lastRemoval = removal.catch(() => undefined);
    await removal;
  }

  /** They replace those of an earlier node of the same name, which nobody could ask for any more. */
  private async keepLogs(tx: Transaction, { name: nodeName, id, hosts, launchCount }: NodeRecord): Promise<void> {
    if (launchCount === 0) return;
    const name = siblingName(nodeName, "logs");
    const earlier = await tx.get("logs", name);
    if (earlier) await this.deps.driver.logs.remove(earlier.nodeId, earlier.hosts);
    tx.add({ kind: "logs", name, nodeId: id, hosts, expiresAt: tx.now + this.deps.logRetentionMs });
  }

  /** Carries out what the scheduler decides. Only this replica gives out chips, so the decision cannot overbook. */
  private async serveQueue({ pool, version }: Snapshot["queues"][number], capacity: Capacity): Promise<void> {
    const waiting = await this.queues.waiting(pool, version);
    const decision = schedule(capacity.stateOf(pool, waiting, Date.now()));
    for (const request of decision.start) {
      const nodes = await this.changeWaiting(request, (tx, record) => admit(tx, record, capacity));
      // The rest was decided on the assumption that this one starts.
      if (!nodes?.length) return;
      capacity.add(nodes);
    }
    await this.runAll(decision.preempt, (holder) => this.change(kindOf(holder), holder.name, preempt));
    await this.runAll(decision.refuse, (request) =>
      this.changeWaiting(request, (_, record) => refuse(record, request.chips, capacity)),
    );
    await this.leader.transact(async (tx) => {
      await tx.get("waits", waitsName(pool));
      tx.add({ kind: "waits", name: waitsName(pool), head: decision.head, atLimit: decision.atLimit });
    });
  }

  /** Since the decision, the request may have been replaced by another of the same name. */
  private changeWaiting<T>(request: Request, edit: (tx: Transaction, record: Resource) => T | Promise<T>) {
    return this.change(kindOf(request), request.name, (tx, record) =>
      record.ticket?.number === request.ticket ? edit(tx, record) : undefined,
    );
  }

  /** Changes a record under the lease, if it still exists. */
  private async change<K extends Kind, T>(
    kind: K,
    name: string,
    edit: (tx: Transaction, record: RecordOf<K>) => T | Promise<T>,
  ): Promise<T | undefined> {
    const { result, wrote } = await this.leader.transact(async (tx) => {
      const record = await tx.get(kind, name);
      return record && edit(tx, record);
    });
    this.changed ||= wrote;
    return result;
  }

  /** Runs the steps concurrently. One that fails does not stop the rest. */
  private async runAll<Item>(items: Item[], step: (item: Item) => Promise<unknown>): Promise<void> {
    await Promise.all(items.map(async (item) => step(item)).map((work) => work.catch(this.deps.onFailure)));
  }
}

/** A driver that cannot see a node's workers would take them for lost, and start them a second time. */
export function requireSameHome(placed: PlacedNode[], home: string): void {
  const other = placed.find((node) => node.home !== home)?.home;
  if (other === undefined) return;
  throw new Error(
    `the workers run in "${other}", and this replica drives "${home}", so it leaves them alone; ` +
      "if that is the same place under a new name, set HEXAD_TPU_HOME to the old one",
  );
}
