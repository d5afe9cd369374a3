import { execFile } from "node:child_process";
import { closeSync, fstatSync, mkdirSync, openSync, readSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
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

  async remove(nodeId: number): Promise<void> {
    const directory = join(this.directory, String(nodeId));
    const remove = () => rm(directory, { recursive: true, force: true });
    await remove().catch(async (error: unknown) => {
      if (!hasErrorCode(error, "EACCES")) throw error;
      // Build tools leave read-only caches in their home. If chmod fails, the second try says what is left.
      await promisify(execFile)("chmod", ["-R", "u+rwx", directory]).catch(() => undefined);
      await remove();
    });
  }

  private logPath(nodeId: number, worker: number): string {
    return join(this.directory, String(nodeId), `${worker}.log`);
  }
}
