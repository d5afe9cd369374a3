import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { notify, wholeNumber } from "@hexad/cli";
import type { KeyChangeSchema } from "@hexad/contracts/hexad/keys/v1/keys_pb";
import { parseIsoTime } from "@hexad/input";
import { type Command, InvalidArgumentError } from "commander";

const UNIT_SECONDS: Record<string, number> = { "": 1, s: 1, m: 60, h: 3600, d: 86_400 };

export interface KeyOptions {
  json?: boolean;
  label?: string;
  rpm?: number;
  until?: number | "never";
  tier?: number;
  account?: string;
  domain?: string[];
  removeDomain?: string[];
  project?: string[];
  removeProject?: string[];
}

/** The options that `create` and `update` share. */
export function withKeyOptions(command: Command): Command {
  return command
    .option("--label <text>", "a note on who holds the key")
    .option("--rpm <n>", "requests per minute; 0 for the service's default", wholeNumber(0, 60_000_000))
    .option(
      "--until <date>",
      'when the key ends: 2027-01-31 (its start, in UTC), 2027-01-31T12:00:00Z or "never"',
      parseEnd,
    )
    .option("--tier <1-4>", "breach: the subscription tier", wholeNumber(1, 4))
    .option("--domain <domain>", "breach: grant a domain to search; repeatable", collect)
    .option("--project <id>", "tpu: grant a project; repeatable", collect);
}

export function keyChange(options: KeyOptions): MessageInitShape<typeof KeyChangeSchema> {
  const { label, rpm, until, tier, account, domain: addDomains, removeDomain: removeDomains } = options;
  const { project: addProjects, removeProject: removeProjects } = options;
  const change = { label, rpm, tier, account, addDomains, removeDomains, addProjects, removeProjects };
  if (until === undefined) return change;
  if (until !== "never" && until <= Date.now()) notify("--until is in the past, so the key will not work");
  return {
    ...change,
    end: until === "never" ? { case: "forever", value: true } : { case: "until", value: timestampFromMs(until) },
  };
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function parseSeconds(text: string): number {
  const [, amount, unit = ""] = /^(\d{1,9})([smhd]?)$/.exec(text) ?? [];
  if (amount === undefined) throw new InvalidArgumentError("Give a time such as 90s, 15m, 12h or 7d.");
  return Number(amount) * (UNIT_SECONDS[unit] ?? 1);
}

function parseEnd(text: string): number | "never" {
  const end = text === "never" ? text : parseIsoTime(text);
  if (end === undefined)
    throw new InvalidArgumentError('Give a date such as 2027-01-31 or 2027-01-31T12:00:00Z, or "never".');
  return end;
}
