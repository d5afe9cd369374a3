/** Smaller buffers are cheap, since Node cuts them from a slab of its own. Larger ones are too rare to keep. */
const LEAST_BYTES = 4 << 10;
const MOST_BYTES = 256 << 10;
/** Rounding up lets one buffer serve ranges of about the same size. */
const STEP_BYTES = 8 << 10;
const MOST_IDLE = 64;

interface Slot {
  memory: Buffer;
  loan: Uint8Array | undefined;
}

/**
 * Lends buffers, because a new one for each range keeps the garbage collector busier than all the rest of a request.
 * A loan that never comes back is ordinary garbage: when in doubt, do not give it back.
 */
export class BufferPool {
  private readonly idle: Slot[] = [];
  private readonly slots = new WeakMap<ArrayBufferLike, Slot>();

  /** It holds old bytes, so fill all of it. */
  take(length: number): Buffer {
    if (length < LEAST_BYTES || length > MOST_BYTES) return Buffer.allocUnsafe(length);
    let slot = this.idle.pop();
    if (slot === undefined || slot.memory.length < length) {
      slot = { memory: Buffer.allocUnsafeSlow(Math.ceil(length / STEP_BYTES) * STEP_BYTES), loan: undefined };
      this.slots.set(slot.memory.buffer, slot);
    }
    return (slot.loan = slot.memory.subarray(0, length));
  }

  copyOf(bytes: Uint8Array): Buffer {
    const copy = this.take(bytes.length);
    copy.set(bytes);
    return copy;
  }

  /** Nothing may read or write it afterwards. Anything but a present loan is ignored, so none comes back twice. */
  giveBack(loan: Uint8Array): void {
    const slot = this.slots.get(loan.buffer);
    if (slot?.loan !== loan) return;
    slot.loan = undefined;
    if (this.idle.length < MOST_IDLE) this.idle.push(slot);
  }
}
