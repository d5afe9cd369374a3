import { create } from "@bufbuild/protobuf";
import { type PasteEntry, PasteEntrySchema } from "@hexad/contracts/hexad/breach/v1/admin_pb";
import { PasteSchema } from "@hexad/contracts/hexad/breach/v1/resources_pb";
import { z } from "zod";
import { normalAccount } from "../accounts.ts";
import { pasteName, pasteProblem, SOURCE_NAMES } from "../pastes.ts";
import { lineProblem } from "./account-list.ts";
import { fieldTypes, readJsonRecords } from "./json-records.ts";

/** Keeps an entry well under the size limit of a message. */
const ACCOUNTS_PER_ENTRY = 1000;

const record = z.object({
  Source: fieldTypes.text,
  Id: fieldTypes.text,
  Title: fieldTypes.text.nullish(),
  Date: fieldTypes.time.nullish(),
  EmailCount: fieldTypes.count.max(2 ** 31 - 1, "is too large").nullish(),
  Accounts: fieldTypes.texts.min(1, "is empty"),
});

/** Reads pastes in the form that /pasteaccount serves, each with its Accounts. */
export async function readPasteFile(path: string): Promise<PasteEntry[]> {
  const names = new Set<string>();
  return (await readJsonRecords(path, record)).flatMap(({ fields, fail }) => {
    const accounts = new Set<string>();
    for (const [i, text] of fields.Accounts.entries()) {
      const problem = lineProblem(text.trim(), true);
      if (problem !== undefined) throw fail(`item ${i + 1} of Accounts: ${problem}`);
      accounts.add(normalAccount(text) ?? "");
    }
    const paste = create(PasteSchema, {
      source: [...SOURCE_NAMES].find(([, name]) => name.toLowerCase() === fields.Source.toLowerCase())?.[0],
      id: fields.Id,
      title: fields.Title ?? undefined,
      date: fields.Date ?? undefined,
      emailCount: fields.EmailCount ?? 0,
    });
    const problem = pasteProblem(paste);
    if (problem !== undefined) throw fail(problem);
    if (names.has(pasteName(paste))) throw fail("an earlier paste has the same Source and Id");
    names.add(pasteName(paste));

    const all = [...accounts];
    return Array.from({ length: Math.ceil(all.length / ACCOUNTS_PER_ENTRY) }, (_, i) =>
      create(PasteEntrySchema, { paste, accounts: all.slice(i * ACCOUNTS_PER_ENTRY, (i + 1) * ACCOUNTS_PER_ENTRY) }),
    );
  });
}
