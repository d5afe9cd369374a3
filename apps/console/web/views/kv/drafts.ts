import { useState } from "react";

export interface Draft {
  text: string;
  /** The key's index when the edit began, or 0 if it did not exist. */
  basedOn: bigint;
}

/** Unsaved edits outlive their editor, so that looking at another key or view loses none. */
const drafts = new Map<string, Draft>();

addEventListener("beforeunload", (event) => {
  if (drafts.size > 0) event.preventDefault();
});

export function useDraft(id: string) {
  const [draft, setDraft] = useState(drafts.get(id));
  function change(update: (now: Draft | undefined) => Draft | undefined) {
    const next = update(drafts.get(id));
    if (next) drafts.set(id, next);
    else drafts.delete(id);
    setDraft(next);
  }
  return [draft, change] as const;
}
