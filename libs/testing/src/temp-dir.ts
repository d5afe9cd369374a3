import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export class TempDir {
  readonly path = mkdtempSync(join(tmpdir(), "hexad-test-"));

  join(...names: string[]): string {
    return join(this.path, ...names);
  }

  /** Returns the file's path. */
  write(name: string, content: string | Uint8Array): string {
    mkdirSync(dirname(this.join(name)), { recursive: true });
    writeFileSync(this.join(name), content);
    return this.join(name);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return rm(this.path, { recursive: true, force: true, maxRetries: 3 });
  }
}
