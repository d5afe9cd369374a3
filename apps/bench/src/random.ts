import { createCipheriv } from "node:crypto";

/** The same bytes for the same seed, as fast as the machine encrypts. */
export function seededBytes(seed: number): (length: number) => Buffer {
  const stream = createCipheriv("aes-128-ctr", Buffer.alloc(16, seed), Buffer.alloc(16));
  return (length) => stream.update(Buffer.alloc(length));
}
