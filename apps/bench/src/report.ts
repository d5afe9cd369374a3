import { table } from "@hexad/cli";

/** One measured line of the report. Missing a target fails the run. */
export interface Figure {
  what: string;
  value: number;
  unit: string;
  /** The other program, where the value is a ratio to one. */
  peer?: string;
  target?: { atMost: number } | { atLeast: number };
  /** How it came about. */
  detail?: string;
}

export function step(what: string): void {
  console.error(`… ${what}`);
}

export function misses({ value, target }: Figure): boolean {
  if (target === undefined) return false;
  return !("atMost" in target ? value <= target.atMost : value >= target.atLeast);
}

export function rounded(value: number): string {
  return value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 2 : 0 });
}

export function printFigures(title: string, figures: Figure[]): void {
  const rows = figures.map((figure) => {
    const { what, value, unit, target, detail = "" } = figure;
    const bound = target && ("atMost" in target ? `≤ ${target.atMost}` : `≥ ${target.atLeast}`);
    return [what, `${rounded(value)} ${unit}`, bound ? `${bound} ${misses(figure) ? "MISSED" : "met"}` : "", detail];
  });
  console.log(`\n${table([[title, "measured", "target", ""], ...rows])}\n`);
}
