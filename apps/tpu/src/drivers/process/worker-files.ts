import { closeSync, fstatSync, mkdirSync, openSync, readSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { hasErrorCode } from "@hexad/errors";

/** Each worker's working directory and log. They last as long as its node. */
export class WorkerFiles {
  constructor(private readonly directory: string) {}

  /** The caller closes the log. */
  prepare(nodeId: number, worker: number): { home: string; log: number } {
    const home = join(this.directory, String(nodeId), String(worker));
    mkdirSync(home, { recursive: true, mode: 0o700 });
    return { home, log: openSync(this.logPath(nodeId, worker), "a", 0o600) };
  }

  /** Undefined if the worker has never run here. */
  tail(nodeId: number, worker: number, maxBytes: number, lines: number): string | undefined {
    let file: number;
    try {
      file = openSync(this.logPath(nodeId, worker), "r");
    } catch (error) {
      if (hasErrorCode(error, "ENOENT")) return undefined;
      throw error;
    }
    try {
      const { size } = fstatSync(file);
      const bytes = Buffer.alloc(Math.min(size, maxBytes));
      const text = bytes.toString("utf8", 0, readSync(file, bytes, 0, bytes.length, size - bytes.length));
      return lines === 0
        ? text
        : text
            .split(/(?<=\n)/)
            .slice(-lines)
            .join("");
    } finally {
      closeSync(file);
    }
  }

  remove(nodeId: number): Promise<void> {
    return rm(join(this.directory, String(nodeId)), { recursive: true, force: true });
  }

  private logPath(nodeId: number, worker: number): string {
    return join(this.directory, String(nodeId), `${worker}.log`);
  }
}
