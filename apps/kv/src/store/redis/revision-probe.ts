import type { HashFields, Redis } from "@hexad/redis";
import type { Revision } from "../../domain/kv-store.ts";
import { aclKey, datacenterKey } from "./layout.ts";

/** As in datacenter.lua. Any other format is left to the scripts, which refuse it. */
const FORMAT = "1";

/**
 * The fast path for learning that nothing has changed: two plain commands cost less than the smallest script. The plain
 * one is `EntryReader.revision`.
 */
export class RevisionProbe {
  private latest: Revision | undefined;
  private isQuiet = false;
  private ahead: { askedAt: number; answer: ReturnType<Redis["readHashes"]> } | undefined;
  private readonly wanted: HashFields[];

  constructor(
    private readonly redis: Redis,
    datacenter: string,
  ) {
    this.wanted = [
      [datacenterKey(redis, datacenter, "state"), "format", "position", "reaped"],
      [aclKey(redis, "state"), "epoch"],
    ];
  }

  /** Takes note of where a script found the store. */
  saw(revision: Revision): void {
    // A store that was never written has no state to confirm.
    this.isQuiet = revision.index > 1 && isSame(revision, this.latest);
    this.latest = revision;
  }

  /** Sends the question now, for the next `confirms`. */
  askAhead(): void {
    if (!this.isQuiet) return;
    this.ahead = { askedAt: performance.now(), answer: this.redis.readHashes(this.wanted) };
    // It may never be used.
    this.ahead.answer.catch(() => undefined);
  }

  /**
   * Whether the store was still at an earlier revision after `since`, or else after this was asked. False may also mean
   * that it is being written, when asking would only add a round trip.
   */
  async confirms(revision: Revision, since = Infinity): Promise<boolean> {
    const { ahead } = this;
    this.ahead = undefined;
    if (!this.isQuiet || !isSame(revision, this.latest)) return false;
    const answer = ahead && ahead.askedAt > since ? ahead.answer : this.redis.readHashes(this.wanted);
    // They need no transaction: none of these returns to a value it has left, so all held when the first one ran.
    const [[format, index, reaped] = [], [aclEpoch] = []] = await answer;
    const now = { index: Number(index), reaped: Number(reaped ?? 0), aclEpoch: Number(aclEpoch ?? 1) };
    return (this.isQuiet = format === FORMAT && isSame(revision, now));
  }
}

function isSame(a: Revision, b: Revision | undefined): boolean {
  return a.index === b?.index && a.reaped === b.reaped && a.aclEpoch === b.aclEpoch;
}
