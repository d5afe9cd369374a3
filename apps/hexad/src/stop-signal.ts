/** Resolves at the first request to stop. Repeats are ignored, since a terminal and npm each pass Ctrl-C on. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => resolve());
  });
}
