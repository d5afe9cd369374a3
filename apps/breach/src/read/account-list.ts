import { displayName, InputError, type Progress, readLines } from "@hexad/input";
import { normalAccount, normalDomain, splitAddress } from "../accounts.ts";

const MAX_LINE_BYTES = 4096;
const HEADING = /^(e-?mail[ _]?(s|address(es)?)?|accounts?|user[ _]?names?)$/i;
const PHONE_NUMBER = /^\+?[\d ().-]+$/;

interface Options {
  progress?: Progress;
  onHeading?: (line: number) => void;
}

/** Streams a file with one account on each line. Empty lines are passed over, and so is a first line such as "Email". */
export async function* readAccountList(path: string, { progress, onHeading }: Options = {}): AsyncGenerator<string[]> {
  let seenText = false;
  for await (const { first, lines } of readLines(path, { maxLineBytes: MAX_LINE_BYTES, progress })) {
    const accounts: string[] = [];
    for (const [i, line] of lines.entries()) {
      const { text, quoted } = unquote(line.trim());
      if (text === "") continue;
      const isHeading = !seenText && HEADING.test(text);
      seenText = true;
      const problem = isHeading ? undefined : lineProblem(text, quoted);
      if (problem !== undefined) throw new InputError(displayName(path), first + i, problem);
      if (isHeading) onHeading?.(first + i);
      else accounts.push(text);
    }
    yield accounts;
  }
}

function unquote(line: string): { text: string; quoted: boolean } {
  const quoted = line.length >= 2 && (line.startsWith('"') || line.startsWith("'")) && line.endsWith(line.charAt(0));
  return { text: quoted ? line.slice(1, -1).trim() : line, quoted };
}

/** A row with more than an account would be stored whole, password and all, and the account would never be found. */
export function lineProblem(text: string, quoted: boolean): string | undefined {
  if (/[,;:|\t]/.test(text))
    return "there is a separator (, ; : | or tab) in it; give the account alone, without other columns";
  if (/["“”<>]|^[`‘']/.test(text) || text.endsWith("@"))
    return "it has a stray quote or angle bracket, or is cut off; give the account alone";
  if (normalAccount(text) === undefined)
    return "an account must be 1 to 254 characters long, without control characters";
  if (/\s/.test(text) && !PHONE_NUMBER.test(text) && (!quoted || text.includes("@"))) {
    return "there is a space in it; give the account alone, and put a user name that has spaces in quotes";
  }
  const address = splitAddress(text);
  if (address && (address.alias.includes("@") || normalDomain(address.domain) === undefined)) {
    return "it is not one e-mail address; give the account alone";
  }
  return undefined;
}
