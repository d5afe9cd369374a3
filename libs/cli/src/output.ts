import type { Progress } from "@hexad/input";
import { type Command, InvalidArgumentError } from "commander";

const BAR_WIDTH = 30;
const REDRAW_MS = 100;
const CLEAR_LINE = "\r\x1b[K";

let barShown = false;

/** Tells the person, not the script: it goes to stderr. */
export function notify(message: string): void {
  process.stderr.write(`${barShown ? CLEAR_LINE : ""}hexad: ${message}\n`);
}

/** Adds a subcommand whose action ends in `printResult`. */
export function resultCommand(parent: Command, name: string, description: string): Command {
  return parent.command(name).description(description).option("--json", "print the result as JSON");
}

/** Prints a command's result as text or, with --json, as one JSON value. */
export function printResult(options: { json?: boolean }, value: unknown, text: string): void {
  const json = () => JSON.stringify(value, (_, item: unknown) => (typeof item === "bigint" ? Number(item) : item));
  process.stdout.write(`${options.json ? json() : text}\n`);
}

export function count(number: number | bigint): string {
  return number.toLocaleString("en");
}

/** Adds a subcommand that loads a file, with the flags that all of those have. */
export function importCommand(parent: Command, name: string, description: string): Command {
  return resultCommand(parent, name, description)
    .option("--dry-run", "check and count everything, but change nothing")
    .option("--skip-invalid", "pass over bad rows, and count them as rejected")
    .option("--encoding <name>", "the encoding of a file that is not UTF-8 or UTF-16, such as windows-1251");
}

/** Parses a flag's value. */
export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && +text >= min && +text <= max) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${count(min)} to ${count(max)}.`);
  };
}

/** An import's closing line, as in "Accounts: 3 read, 2 added, 1 duplicate, 0 rejected." */
export function closingCounts(what: string, counts: Record<string, number | bigint>, dryRun = false): string {
  const parts = Object.entries(counts).map(([name, value]) => `${count(value)} ${name}`);
  return `${what}: ${parts.join(", ")}.${dryRun ? " This was a dry run, and nothing was changed." : ""}`;
}

export function table(rows: string[][]): string {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  const line = (row: string[]) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return rows.map((row) => line(row).trimEnd()).join("\n");
}

/** Shows a progress bar while `work` runs, if stderr is a terminal. */
export async function withProgress<T>(label: string, work: (progress: Progress) => Promise<T>): Promise<T> {
  if (!process.stderr.isTTY) return work(() => undefined);
  let drawnAt = 0;
  try {
    return await work((done, total, stage = label) => {
      if (performance.now() - drawnAt < REDRAW_MS) return;
      drawnAt = performance.now();
      barShown = true;
      const share = Math.min(1, done / (total ?? Infinity));
      const bar = `[${"#".repeat(share * BAR_WIDTH).padEnd(BAR_WIDTH)}] ${Math.floor(share * 100)}%`;
      process.stderr.write(
        `${CLEAR_LINE}${stage} ${total === undefined ? `${count(Math.floor(done / 1e6))} MB` : bar}`,
      );
    });
  } finally {
    barShown = false;
    process.stderr.write(CLEAR_LINE);
  }
}
