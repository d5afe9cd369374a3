let ending: Promise<void> | undefined;

/**
 * Resolves once the event loop has read all that has arrived. Requests that wait for it are worked on together, stage
 * by stage, and their answers leave in one burst, which wakes a client once and not for each.
 */
export function endOfTurn(): Promise<void> {
  return (ending ??= new Promise((resolve) => {
    setImmediate(() => {
      ending = undefined;
      resolve();
    });
  }));
}
