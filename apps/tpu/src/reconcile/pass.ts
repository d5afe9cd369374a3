import type { Lease } from "@hexad/lock";
import type { Catalog } from "../catalog/catalog.ts";
import type { Control, Driver, WorkerState } from "../drivers/driver.ts";
import { failures } from "../errors.ts";
import type { Kind, NodeRecord, RecordOf } from "../model.ts";
import { partsOf } from "../names.ts";
import { startupScript } from "../node-config.ts";
import { rollBack } from "../node-states.ts";
import { advanceQueued } from "../queued-states.ts";
import { dueAt, type PlacedNode } from "../store/layout.ts";
import type { Store, Survey } from "../store/store.ts";
import type { Transaction } from "../store/transaction.ts";
import { advancePlaced, advanceUnplaced, giveUp, removeNode, type Timeouts } from "./node-progress.ts";
import { takeTurn } from "./scheduler.ts";

/** So that a long queue of small requests does not keep a pass from the nodes that run. */
const TURNS_PER_PASS = 100;

export interface Workshop {
  store: Store;
  catalog: Catalog;
  driver: Driver;
  timeouts: Timeouts;
  /** Told of a step that failed. The next pass tries it again. */
  onFailure: (error: unknown) => void;
}

/**
 * One look at everything that may need work. It keeps nothing between passes and stores each decision before acting on
 * it, so a crash at any point leaves the next pass all that it needs.
 */
export class Pass {
  private changed = false;
  private lastRemoval: Promise<unknown> = Promise.resolve();
  private readonly workers: Map<string, WorkerState>;

  /** The workers are noted before the records are read, so any that the records do not name is an orphan for good. */
  constructor(
    private readonly shop: Workshop,
    private readonly control: Control,
    private readonly lease: Lease,
  ) {
    this.workers = control.workers();
  }

  /** Returns whether it changed anything, in which case there may be more to do. */
  async run(): Promise<boolean> {
    let survey = await this.shop.store.survey(this.lease);
    requireOwnHome(survey.placed, this.shop.driver);
    const named = new Set(survey.placed.flatMap(({ launches, ending }) => [...launches, ...ending]));
    const orphans = [...this.workers.keys()].filter((launch) => !named.has(launch));
    await Promise.all([
      this.each(orphans, (launch) => this.control.end(launch)),
      this.each(survey.placed, (node) => this.tend(node)),
      this.each(survey.due, (record) => this.handleDue(record)),
    ]);

    if (this.changed) survey = await this.shop.store.survey(this.lease);
    for (const pool of survey.queuedPools) await this.schedule(pool, survey);
    return this.changed;
  }

  private async tend({ name, state, launches, ending }: PlacedNode): Promise<void> {
    if (state === "READY" && launches.every((launch) => this.workers.get(launch)?.phase === "ready")) return;
    const ended = await Promise.all(ending.map((launch) => this.control.end(launch)));
    const evidence = { workers: this.workers, gone: ending.filter((_, i) => ended[i]) };
    const node = await this.change("nodes", name, async (tx, found) => {
      await advancePlaced(tx, found, evidence, this.shop.timeouts);
      return found;
    });
    if (node) await this.launchMissing(node);
  }

  private async launchMissing({ name, config, placement }: NodeRecord): Promise<void> {
    if (placement === undefined || placement.ending.length > 0 || Date.now() < placement.notBefore) return;
    const missing = placement.launches.filter((launch) => !this.workers.has(launch));
    if (missing.length === 0) return;
    const { catalog, driver } = this.shop;
    const { location, id } = partsOf(name);
    const type = catalog.offer(location, placement.type)?.type;
    const runtime = catalog.runtimes.get(config.runtimeVersion);
    const script = startupScript(config);
    if (type === undefined || runtime === undefined || (script && !driver.runsScripts)) {
      const failure = failures.notOffered("it no longer allows this node's type, runtime or startup script");
      await this.change("nodes", name, async (tx, node) => {
        if (node.placement?.launches.length) await giveUp(tx, node, failure);
      });
      return;
    }
    const plan = { nodeName: id, type, runtime, site: placement.site, startupScript: script };
    await this.each(missing, (launch) => this.control.launch({ ...plan, launch }));
  }

  private async handleDue({ kind, name }: Survey["due"][number]): Promise<void> {
    const deleted = await this.change(kind, name, async (tx, record) => {
      if (record.kind === "queuedResources") {
        await advanceQueued(tx, record);
      } else if (record.kind !== "nodes") {
        if (tx.now >= (dueAt(record) ?? Infinity)) tx.remove(record);
      } else if (record.placement === undefined && record.state === "DELETING") {
        return record;
      } else if (record.placement === undefined) {
        await advanceUnplaced(tx, record);
      }
      return undefined;
    });
    if (deleted) await this.remove(deleted);
  }

  /** The nodes of a request all write to it as they go, so side by side each would make all the others try again. */
  private async remove({ name, id }: NodeRecord): Promise<void> {
    await this.control.forget(id);
    const removal = this.lastRemoval.then(() => this.change("nodes", name, removeNode));
    this.lastRemoval = removal.catch(() => undefined);
    await removal;
  }

  private async schedule(pool: string, { placed, due }: Survey): Promise<void> {
    const { store, catalog, driver } = this.shop;
    const capacity = { catalog, control: this.control, home: driver.home, runsScripts: driver.runsScripts, placed };
    for (let turn = 0; turn < TURNS_PER_PASS; turn++) {
      const [head] = (await store.queue(pool, 1)).first;
      if (head === undefined) return;
      const outcome = await this.change(head.kind as "nodes" | "queuedResources", head.name, (tx, record) =>
        takeTurn(tx, record, capacity),
      );
      if (outcome === "wait") return this.refuseDirect(pool, due);
      for (const { name, state, placement } of outcome ?? []) if (placement) placed.push({ ...placement, name, state });
    }
  }

  /** A plain create or start does not wait, and may not pass those who do. */
  private refuseDirect(pool: string, due: Survey["due"]): Promise<void> {
    const nodes = due.filter(({ kind }) => kind === "nodes");
    return this.each(nodes, ({ name }) =>
      this.change("nodes", name, (_, node) => {
        if (node.ticket?.pool === pool) rollBack(node, failures.noCapacity(node.config.acceleratorType, pool));
      }),
    );
  }

  /** Changes a record under the lease, if it still exists. */
  private async change<K extends Kind, T>(
    kind: K,
    name: string,
    edit: (tx: Transaction, record: RecordOf<K>) => T | Promise<T>,
  ): Promise<T | undefined> {
    const { result, wrote } = await this.shop.store.transact(async (tx) => {
      const record = await tx.get(kind, name);
      return record && edit(tx, record);
    }, this.lease);
    this.changed ||= wrote;
    return result;
  }

  /** One that fails does not hold up the rest. */
  private async each<Item>(items: Item[], step: (item: Item) => Promise<unknown>): Promise<void> {
    await Promise.all(items.map(async (item) => step(item)).map((work) => work.catch(this.shop.onFailure)));
  }
}

/** A driver that cannot see a node's workers would take them for lost, and start them a second time. */
export function requireOwnHome(placed: PlacedNode[], { home }: Driver): void {
  const other = placed.find((node) => node.home !== home)?.home;
  if (other === undefined) return;
  throw new Error(
    `the workers run in "${other}", and this replica drives "${home}", so it leaves them alone; ` +
      "if that is the same place under a new name, set HEXAD_TPU_HOME to the old one",
  );
}
