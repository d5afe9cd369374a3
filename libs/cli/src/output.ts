import type { Progress } from "@hexad/input";
import type { Command } from "commander";

const BAR_WIDTH = 30;
const REDRAW_MS = 100;

/** Tells the person, not the script: it goes to stderr. */
export function notify(message: string): void {
  process.stderr.write(`hexad: ${message}\n`);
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
  const clearLine = "\r\x1b[K";
  let drawnAt = 0;
  try {
    return await work((done, total) => {
      if (performance.now() - drawnAt < REDRAW_MS) return;
      drawnAt = performance.now();
      const share = Math.min(1, done / (total ?? Infinity));
      const bar = `[${"#".repeat(share * BAR_WIDTH).padEnd(BAR_WIDTH)}] ${Math.floor(share * 100)}%`;
      process.stderr.write(`${clearLine}${label} ${total === undefined ? `${count(Math.floor(done / 1e6))} MB` : bar}`);
    });
  } finally {
    process.stderr.write(clearLine);
  }
}
