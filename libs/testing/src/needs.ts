import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Program, ProgramUnavailable } from "@hexad/programs";

/** This file is three levels down both as source and in the benchmarks' bundle. */
export const repositoryRoot = fileURLToPath(new URL("../../..", import.meta.url));

let onMissing = (reason: string): never => {
  throw new Error(reason);
};

/** Sets what a missing need does. Under the test runner it skips the running test. */
export function whenMissing(handler: typeof onMissing): void {
  onMissing = handler;
}

export function missing(reason: string): never {
  return onMissing(reason);
}

export function needProgram(program: Promise<Program>): Promise<Program> {
  return program.catch((error: unknown) => {
    if (error instanceof ProgramUnavailable) missing(error.message);
    throw error;
  });
}

/** The path of real sample data, which is kept beside the repository and not in it. */
export function sharedData(relative: string): string {
  const path = join(repositoryRoot, "..", "shared", "data", relative);
  return existsSync(path) ? path : missing(`the sample ../shared/data/${relative} is not here`);
}
