import type { HashFields, Redis } from "@hexad/redis";
import { aclKey, datacenterKey } from "./layout.ts";
import type { Head } from "./rows.ts";

/** As in datacenter.lua. Any other is left to the scripts, which judge it. */
const FORMAT = "1";

/**
 * The fast path for learning that nothing has changed: two plain commands cost less than the least script. The plain
 * one is `EntryReader.head`.
 */
export class HeadProbe {
  private latest: Head | undefined;
  private isQuiet = false;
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
  saw(head: Head): void {
    // A store that was never written has no state to confirm.
    this.isQuiet = head.position > 1 && isSame(head, this.latest);
    this.latest = head;
  }

  /**
   * Whether the store was still at an earlier head after this was asked. False may also mean that it is being written,
   * when asking would only add a round trip.
   */
  async confirms(head: Head): Promise<boolean> {
    if (!this.isQuiet || !isSame(head, this.latest)) return false;
    // They need no transaction: none of these returns to a value it has left, so all held when the first one ran.
    const [[format, position, reaped] = [], [aclEpoch] = []] = await this.redis.readHashes(this.wanted);
    const now = { position: Number(position), reaped: Number(reaped ?? 0), aclEpoch: Number(aclEpoch ?? 1) };
    return (this.isQuiet = format === FORMAT && isSame(head, now));
  }
}

function isSame(a: Head, b: Head | undefined): boolean {
  return a.position === b?.position && a.reaped === b.reaped && a.aclEpoch === b.aclEpoch;
}
