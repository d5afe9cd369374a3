import { create } from "@bufbuild/protobuf";
import type { ImportPastesRequest, PasteEntry } from "@hexad/contracts/hexad/breach/v1/admin_pb";
import { type Paste, PasteSchema } from "@hexad/contracts/hexad/breach/v1/resources_pb";
import { badImport } from "../errors.ts";
import { pasteName, pasteProblem } from "../pastes.ts";
import { Buckets } from "../store/buckets.ts";
import { ACCOUNTS_PER_WRITE, importedAccount, type Turn } from "./turn.ts";

/** All records are published by one script, during which Redis serves nobody else. */
const MAX_PASTES = 100_000;
const MAX_RECORD_CHARACTERS = 16_000_000;

interface Staged {
  paste: Paste;
  /** Allocated when its first accounts are written. */
  id?: number;
  accounts: number;
}

/** Each paste gets a new id, so a new version replaces the old one's accounts along with its record. */
export async function loadPastes(turn: Turn, parts: AsyncIterable<ImportPastesRequest>) {
  const pastes = new Map<string, Staged>();
  let characters = 0;
  let read = 0;
  let waiting: [account: string, paste: Staged][] = [];

  function stage({ paste = create(PasteSchema) }: PasteEntry): Staged {
    const known = pastes.get(pasteName(paste));
    if (known) return known;
    const problem = pasteProblem(paste);
    if (problem !== undefined) throw badImport(`paste ${pastes.size + 1}: ${problem}`);
    characters += paste.id.length + (paste.title?.length ?? 0);
    if (pastes.size === MAX_PASTES || characters > MAX_RECORD_CHARACTERS) {
      throw badImport(
        `an import holds at most ${MAX_PASTES} pastes, with ${MAX_RECORD_CHARACTERS} characters of ids and titles; split it`,
      );
    }
    const staged = { paste, accounts: 0 };
    pastes.set(pasteName(paste), staged);
    return staged;
  }

  async function write(): Promise<void> {
    const unnumbered = [...pastes.values()].filter(({ id }) => id === undefined);
    const first = unnumbered.length > 0 ? await turn.allocate("paste", unnumbered.length) : 0;
    unnumbered.forEach((staged, i) => (staged.id = first + i));
    await Buckets.pastes(turn.redis, turn.catalog).add(waiting.map(([account, { id = 0 }]) => [account, id]));
    waiting = [];
  }

  for await (const { entries } of parts) {
    turn.leaseLost.throwIfAborted();
    for (const entry of entries) {
      const staged = stage(entry);
      const accounts = new Set(entry.accounts.map((text) => importedAccount(text, ++read)));
      staged.accounts += accounts.size;
      for (const account of accounts) waiting.push([account, staged]);
      if (waiting.length >= ACCOUNTS_PER_WRITE) await write();
    }
  }
  if (pastes.size === 0) throw badImport("the input holds no pastes");

  await write();
  const replaced = await turn.publish({
    pastes: [...pastes.values()].map(({ id = 0, paste, accounts }) => ({
      id,
      paste: { ...paste, emailCount: paste.emailCount || accounts },
    })),
  });
  return { added: pastes.size - replaced, replaced };
}
