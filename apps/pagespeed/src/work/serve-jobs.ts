import { rmSync } from "node:fs";
import { BrowserUnavailable, Fault } from "../fault.ts";
import type { PageJob, WorkerMessage } from "./jobs.ts";

export function tellServer(message: WorkerMessage<unknown>): void {
  if (process.connected) process.send?.(message);
}

/** The worker's side: it does each job that the server sends, and ends with the server. */
export function serveJobs(work: (job: never) => Promise<unknown>): void {
  process.on("message", (job: PageJob) => {
    work(job as never).then(
      (result) => tellServer({ type: "result", result }),
      (error: unknown) => tellServer(describe(error)),
    );
  });
  // The server has died, so nobody else will clear up. Puppeteer's own exit handler, which is older, ends Chromium.
  process.on("disconnect", () => {
    process.on("exit", () => rmSync(process.argv[2] ?? "", { recursive: true, force: true, maxRetries: 3 }));
    process.exit(0);
  });
  tellServer({ type: "ready" });
}

function describe(error: unknown): WorkerMessage<never> {
  if (error instanceof RangeError && error.message.includes("call stack"))
    return describe(new Fault("TOO_LARGE", "it is too deeply nested"));
  if (error instanceof BrowserUnavailable) return { type: "no-browser", message: error.message };
  if (!(error instanceof Fault))
    return { type: "bug", stack: (error instanceof Error && error.stack) || String(error) };
  return { type: "fault", kind: error.kind, message: error.message, lighthouseCode: error.lighthouseCode };
}
