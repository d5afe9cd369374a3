/** A group is admitted before any of it has ended or begun to wait, so it must be small beside HEXAD_MAX_REQUESTS. */
const GROUP_SIZE = 128;

let open: { size: number; turn: Promise<void> } | undefined;

/**
 * Resolves once the event loop has read all that has arrived. Requests that wait for it are worked on in groups, stage
 * by stage, and their answers leave in one burst, which wakes a client once and not for each.
 */
export function endOfTurn(): Promise<void> {
  if (open === undefined || open.size === GROUP_SIZE) {
    const turn = new Promise<void>((resolve) => {
      setImmediate(() => {
        if (open?.turn === turn) open = undefined;
        resolve();
      });
    });
    open = { size: 0, turn };
  }
  open.size++;
  return open.turn;
}
