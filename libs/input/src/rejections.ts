import { InputError } from "./input-error.ts";

const MAX_REPORTED = 20;

/** What becomes of an input's bad rows: the first one stops the import, unless the operator said to skip them. */
export class Rejections {
  count = 0;

  constructor(
    private readonly skip = false,
    private readonly report: (message: string) => void = () => undefined,
  ) {}

  reject(file: string, line: number, problem: string): void {
    if (!this.skip) throw new InputError(file, line, `${problem} (--skip-invalid passes over bad rows)`);
    this.count++;
    if (this.count <= MAX_REPORTED) this.report(`rejected ${new InputError(file, line, problem).message}`);
    if (this.count === MAX_REPORTED + 1) this.report("further rejected rows are only counted");
  }

  /** Skipping is for a few bad rows. When most are bad, the good ones have probably been misread too. */
  refuseIfMost(file: string, rows: number): void {
    if (2 * this.count <= rows) return;
    const share = `${this.count.toLocaleString("en")} of its ${rows.toLocaleString("en")} rows`;
    throw new InputError(file, undefined, `${share} are bad, so it is not in the form that it was read as`);
  }
}
