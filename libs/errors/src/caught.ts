import { ConnectError } from "@connectrpc/connect";

/** The plain message of anything caught. */
export function messageOf(error: unknown): string {
  if (error instanceof ConnectError) return error.rawMessage;
  // A failed connection to a name with several addresses says nothing itself.
  if (error instanceof AggregateError && error.message === "") return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** Whether a Node or system error has one of these codes, such as ENOENT. */
export function hasErrorCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.some((code) => code === error.code);
}

/** The result of a file operation, or the fallback if there is no such file. */
export async function orIfMissing<T, F>(operation: Promise<T>, fallback: F): Promise<T | F> {
  try {
    return await operation;
  } catch (error) {
    if (hasErrorCode(error, "ENOENT")) return fallback;
    throw error;
  }
}
