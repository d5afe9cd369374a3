import { benchAccountImports } from "./account-imports.ts";
import { benchHashImports } from "./hash-imports.ts";
import type { Figure } from "./report.ts";

const HASHES = 100_000_000;
const ACCOUNTS = 10_000_000;

export function benchSortedImport(): Promise<Figure[]> {
  return benchHashImports(HASHES, "sorted");
}

/** It needs 12 GB of temporary disk. */
export async function benchImports(): Promise<Figure[]> {
  return [...(await benchHashImports(HASHES, "unsorted")), ...(await benchAccountImports(ACCOUNTS))];
}
