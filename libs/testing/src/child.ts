import { type ChildProcessWithoutNullStreams, spawn, type SpawnOptionsWithoutStdio } from "node:child_process";
import { eventually } from "./wait.ts";

/** Only the end of a long output is kept. */
const MAX_OUTPUT = 32 << 20;

export interface Finished {
  /** Null if a signal ended it. */
  code: number | null;
  stdout: string;
  stderr: string;
}

/** A process that a test started, with its output. Disposing of it ends it. */
export class Child {
  stdout = "";
  stderr = "";
  readonly process: ChildProcessWithoutNullStreams;
  readonly finished: Promise<Finished>;

  constructor(command: string, args: string[], options: SpawnOptionsWithoutStdio = {}) {
    this.process = spawn(command, args, options);
    // It may stop reading before all its input is written.
    this.process.stdin.on("error", () => undefined);
    for (const name of ["stdout", "stderr"] as const) {
      this.process[name].setEncoding("utf8").on("data", (text: string) => {
        this[name] = (this[name].length > MAX_OUTPUT ? "" : this[name]) + text;
      });
    }
    this.finished = new Promise((resolve, reject) => {
      this.process
        .on("error", reject)
        .on("close", (code) => resolve({ code, stdout: this.stdout, stderr: this.stderr }));
    });
  }

  /** Gives it all its input, and waits for its end. */
  run(input: string | Uint8Array = ""): Promise<Finished> {
    this.process.stdin.end(input);
    return this.finished;
  }

  /** Its standard output, or an error if it fails. */
  async output(input?: string | Uint8Array): Promise<string> {
    const { code, stdout, stderr } = await this.run(input);
    if (code !== 0)
      throw new Error(`${this.process.spawnargs.join(" ")} exited with ${String(code)}: ${stderr}${stdout}`);
    return stdout;
  }

  /** Waits for a truthy answer, and fails at once if the process ends first. */
  until<T>(ask: () => T | Promise<T>, timeoutMs?: number): Promise<NonNullable<T>> {
    return eventually(async () => {
      const answer = await ask();
      if (!answer && (this.process.exitCode ?? this.process.signalCode) !== null) {
        throw new Error(`${this.process.spawnargs.join(" ")} ended early: ${(await this.finished).stderr}`);
      }
      return answer;
    }, timeoutMs);
  }

  signal(signal: NodeJS.Signals): void {
    this.process.kill(signal);
  }

  stop(signal: NodeJS.Signals = "SIGTERM"): Promise<Finished> {
    this.signal(signal);
    this.signal("SIGCONT");
    return this.finished;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
  }
}
