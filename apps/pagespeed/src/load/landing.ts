import { Fault } from "../fault.ts";
import { kindOf, mediaType } from "./content.ts";
import type { Answer } from "./fetcher.ts";

/** Why the answer at the end of the redirects is no page to analyse, if it is none. */
export function pageFault({ exchange, fault }: Omit<Answer, "cookies">): Fault | undefined {
  if (fault) return fault;
  const { status } = exchange;
  if (status >= 300 || status === 204 || status === 205)
    return new Fault("BAD_STATUS", `it answers with status ${status}`);
  if (kindOf(exchange, "html") === "html") return undefined;
  return new Fault("NOT_HTML", `it is ${mediaType(exchange).slice(0, 100) || "of no stated type"}, and not HTML`);
}

export const redirectLeavesWeb = () => new Fault("DENIED", "it redirects to something other than an http or https URL");
