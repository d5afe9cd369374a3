// What a node's workers mean for its state. Nothing here touches a worker: it only decides.
import type { WorkerState } from "../drivers/driver.ts";
import { type Failure, failures } from "../errors.ts";
import type { NodeRecord, Placement } from "../model.ts";
import { isSpot } from "../node-config.ts";
import { isComingUp, parseLaunch, relaunch, rollBack, windDown } from "../node-states.ts";
import { endOperation } from "../operations.ts";
import { failProvisioning, loseNode, ownerOf } from "../queued-states.ts";
import type { Transaction } from "../store/transaction.ts";

const MAX_TRIES = 3;
const FIRST_BACKOFF_MS = 1000;
const MAX_BACKOFF_MS = 60_000;
/** A worker that lasts this long has broken its run of failures. */
const STEADY_MS = 120_000;

export interface Timeouts {
  scheduleMs: number;
  startMs: number;
}

interface Evidence {
  workers: Map<string, WorkerState>;
  /** Launches that the driver has just found gone. */
  gone: string[];
}

/** For a node that holds chips. */
export async function advancePlaced(tx: Transaction, node: NodeRecord, evidence: Evidence, timeouts: Timeouts) {
  const { placement } = node;
  if (placement === undefined) return;
  if (placement.ending.length > 0) {
    placement.ending = placement.ending.filter((launch) => !evidence.gone.includes(launch));
    // The time to start counts from when the new launches can.
    if (placement.ending.length === 0) placement.since = Math.max(tx.now, placement.notBefore);
  }
  if (placement.ending.length > 0) return;
  if (placement.launches.length === 0) {
    node.placement = undefined;
    await advanceUnplaced(tx, node);
    return;
  }

  const unready = placement.launches.filter((launch) => evidence.workers.get(launch)?.phase !== "ready");
  // An outage may lie between storing a launch and making it, and the scheduler is not to blame for that.
  const waits = unready.some((launch) => evidence.workers.get(launch)?.phase === "unplaced");
  placement.unplacedSince = waits ? (placement.unplacedSince ?? tx.now) : undefined;
  if (unready.length === 0) {
    node.addresses = placement.launches.map((launch) => evidence.workers.get(launch)?.address ?? "");
    node.state = "READY";
    node.problem = undefined;
    await endOperation(tx, node);
  } else {
    await handleUnready(tx, node, placement, { unready, workers: evidence.workers }, timeouts);
  }
}

/** Finishes a stop. A delete is finished by `removeNode`, once the driver has forgotten the node. */
export async function advanceUnplaced(tx: Transaction, node: NodeRecord): Promise<void> {
  if (node.state !== "STOPPING") return;
  const { failure } = node;
  node.state = "STOPPED";
  node.failure = undefined;
  await endOperation(tx, node, failure);
}

export async function removeNode(tx: Transaction, node: NodeRecord): Promise<void> {
  await endOperation(tx, node, node.failure);
  tx.remove(node);
  const owner = await ownerOf(tx, node);
  if (owner) owner.nodes = owner.nodes.filter((name) => name !== node.name);
}

/** Gives up on a create, a start or a reset. */
export async function giveUp(tx: Transaction, node: NodeRecord, failure: Failure): Promise<void> {
  node.problem = failure.message;
  if (!isComingUp(node)) {
    node.state = "REPAIRING";
    return;
  }
  rollBack(node, failure);
  await failProvisioning(tx, node, failure);
}

async function handleUnready(
  tx: Transaction,
  node: NodeRecord,
  placement: Placement,
  { unready, workers }: { unready: string[]; workers: Map<string, WorkerState> },
  { scheduleMs, startMs }: Timeouts,
): Promise<void> {
  const describe = (launch: string | undefined = "", fallback: string) =>
    `worker ${parseLaunch(launch).worker} ${workers.get(launch)?.problem ?? fallback}`;
  const wasUp = node.state === "READY" || node.state === "REPAIRING";
  // A launch that is not there has vanished if it was seen to run, and is yet to be made otherwise. A spot node is
  // under repair only while a worker that ran is not ready, as when its machine is being taken away.
  const allRan = node.state === "READY" || (wasUp && isSpot(node.config));
  const lost = unready.filter((launch) => {
    const phase = workers.get(launch)?.phase;
    return phase === "ended" || (phase === undefined && allRan);
  });

  if (lost.length > 0) {
    const problem = describe(lost[0], "is gone");
    node.problem = problem;
    if (wasUp && isSpot(node.config)) {
      windDown(node, "PREEMPTED");
      await loseNode(tx, node, "SERVICE");
      return;
    }
    placement.strikes = wasUp && tx.now - placement.since > STEADY_MS ? 1 : placement.strikes + 1;
    relaunch(node, placement, lost, tx.now);
    if (wasUp) placement.notBefore = tx.now + backoffMs(placement.strikes);
    if (wasUp || placement.strikes >= MAX_TRIES) await giveUp(tx, node, failures.workerFailed(problem));
    return;
  }

  if (node.state === "READY") {
    placement.since = tx.now;
    await giveUp(tx, node, failures.workerFailed(describe(unready[0], "is not ready")));
    return;
  }
  const unplaced = unready.find((launch) => workers.get(launch)?.phase === "unplaced");
  if (isComingUp(node) && tx.now - (placement.unplacedSince ?? tx.now) > scheduleMs) {
    await giveUp(tx, node, failures.notScheduled(describe(unplaced, "has no machine")));
  } else if (tx.now - placement.since > startMs) {
    relaunch(node, placement, unready, tx.now);
    await giveUp(tx, node, failures.workerFailed(`not ready in time: ${describe(unready[0], "did not start")}`));
  }
}

function backoffMs(strikes: number): number {
  return strikes === 1 ? 0 : Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (strikes - 2));
}
