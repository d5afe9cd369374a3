import type { Http2Session } from "node:http2";

/**
 * The streams that a connection starts with. Node reads all that has arrived before it sends any answer, so even calls
 * that are refused take memory in proportion to this.
 */
export const FIRST_STREAMS = 100;
const MAX_STREAMS = 1000;

/** For calls that work, on a connection that brings more than the replica can take. */
const MIN_WORKING_STREAMS = 4;

/** What the calls of one connection are doing. */
export interface Streams {
  /** They wait for an event, as a watch does. */
  idle: number;
  busy: number;
  /** Whether any has been queued for long. */
  isBehind: boolean;
}

interface Allowance {
  usual: number;
  /** Beside the idle ones. Undefined while the connection is not held back. */
  working: number | undefined;
  announced: number;
  wasRefused: boolean;
}

const allowances = new WeakMap<Http2Session, Allowance>();
const heldBack = new Set<Http2Session>();
const NONE: Streams = { idle: 0, busy: 0, isBehind: false };

/** Says that a call of this connection was refused. */
export function noteCongestion(session: Http2Session): void {
  allowanceOf(session).wasRefused = true;
  heldBack.add(session);
}

/**
 * Gives more streams to a connection that has filled half of them with calls that only wait. It takes streams from one
 * whose calls queue up or are refused, so that they wait in its client, where they cost the replica nothing.
 */
export function adjustAllowances(streams: Map<Http2Session, Streams>): void {
  for (const session of new Set([...streams.keys(), ...heldBack])) {
    const allowance = allowanceOf(session);
    const { idle, busy, isBehind } = streams.get(session) ?? NONE;
    if (2 * idle >= allowance.usual) allowance.usual = Math.min(4 * allowance.usual, MAX_STREAMS);
    allowance.working = nextWorking(allowance, isBehind && busy > MIN_WORKING_STREAMS, isBehind);
    allowance.wasRefused = false;
    const isOpen = !session.closed && !session.destroyed;
    if (isOpen && allowance.working !== undefined) heldBack.add(session);
    else heldBack.delete(session);

    const maxConcurrentStreams = Math.min(allowance.usual, idle + (allowance.working ?? Infinity));
    // Node ends a session that leaves ten such changes unacknowledged.
    if (!isOpen || maxConcurrentStreams === allowance.announced) continue;
    if (session.pendingSettingsAck) heldBack.add(session);
    else session.settings({ maxConcurrentStreams: (allowance.announced = maxConcurrentStreams) });
  }
}

function nextWorking({ working, wasRefused }: Allowance, hasTooMany: boolean, isBehind: boolean): number | undefined {
  if (wasRefused || hasTooMany) return Math.max(MIN_WORKING_STREAMS, (working ?? FIRST_STREAMS) >> 2);
  if (working === undefined || isBehind) return working;
  return working < FIRST_STREAMS ? Math.ceil(1.25 * working) : undefined;
}

function allowanceOf(session: Http2Session): Allowance {
  const fresh = () => ({ usual: FIRST_STREAMS, working: undefined, announced: FIRST_STREAMS, wasRefused: false });
  const allowance = allowances.get(session) ?? fresh();
  allowances.set(session, allowance);
  return allowance;
}
