/** A fault in an operator's file. Its message never quotes the line, which may hold a password or an account. */
export class InputError extends Error {
  constructor(file: string, line: number | undefined, problem: string) {
    super(`${file}${line === undefined ? "" : `, line ${line}`}: ${problem}`);
  }
}

/** Told how much has been done, of how much if that is known, and in which stage if the work has several. */
export type Progress = (done: number, total: number | undefined, stage?: string) => void;
