/** How much work one caller may have at once. It keeps a turn of the event loop to some milliseconds, and still fills batches. */
export const SEATS = 256;

/** A caller may have so many seats whatever the others have, so a quiet one never waits. */
export const OWN_SEATS = 16;

/** What the largest call takes. */
export const MAX_SEATS = SEATS / 2;

/** Node spends about three times as long on a small call over HTTP/2. */
export const HTTP2_SEATS = 3;

/** Moving so many bytes costs about as much as all else about a small call. */
const BYTES_PER_SEAT = 8 << 10;

export function seatsFor(bytes: number): number {
  return Math.min(1 + Math.floor(bytes / BYTES_PER_SEAT), MAX_SEATS);
}
