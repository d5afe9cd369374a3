import type { Entry } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import type { Session } from "@hexad/contracts/hexad/kv/v1/sessions_pb";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { bytes } from "../../format.ts";
import { Card, Facts } from "../../ui/card.tsx";
import { Confirm } from "../../ui/dialog.tsx";
import { Diff } from "../../ui/diff.tsx";
import { Badge, Failure, Loaded, Notice } from "../../ui/states.tsx";
import { type Draft, useDraft } from "./drafts.ts";
import { about, kvClient, refresh, type Scope } from "./store.ts";

const HEX_BYTES_SHOWN = 512;

interface Props {
  scope: Scope;
  name: string;
  sessions: Session[];
}

export function Editor(props: Props) {
  const { scope, name } = props;
  const read = useQuery({ queryKey: about(scope, "key", name), queryFn: () => kvClient.read({ scope, key: name }) });
  return (
    <Card
      title={<span className="mono">{name}</span>}
      aside={read.data?.entries.length === 0 && <Badge>New key</Badge>}
    >
      <Loaded query={read}>{({ entries: [entry] }) => <Value {...props} entry={entry} />}</Loaded>
    </Card>
  );
}

/** Undefined for bytes that a text box would not give back as they are. */
function textOf(value: Uint8Array | undefined): string | undefined {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(value);
    const mixesLineEnds = text.includes("\r") && /\r(?!\n)|(?<!\r)\n/.test(text);
    return mixesLineEnds || text.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}

function Value({ scope, name, sessions, entry }: Props & { entry: Entry | undefined }) {
  const [draft, changeDraft] = useDraft(JSON.stringify([scope, name]));
  const [savedIndex, setSavedIndex] = useState<bigint>();
  const stored = textOf(entry?.value);
  const index = entry?.modifyIndex ?? 0n;
  const holder = entry?.session && (sessions.find(({ id }) => id === entry.session)?.name || entry.session);

  const save = useMutation({
    async mutationFn({ text, basedOn }: Draft) {
      const value = new TextEncoder().encode(text);
      const condition = { case: "ifIndex", value: basedOn } as const;
      const result = await kvClient.put({ scope, key: name, value, flags: entry?.flags, condition });
      await refresh([name]);
      if (!result.applied) return;
      setSavedIndex(result.index);
      // What was typed in the meantime is an edit of the new value.
      changeDraft((now) => (now && now.text !== text ? { text: now.text, basedOn: result.index } : undefined));
    },
  });
  const conflict = draft !== undefined && draft.basedOn !== index && !save.isPending;

  function edit(typed: string) {
    // A text box turns every line end into a line feed.
    const text = (draft?.text ?? stored)?.includes("\r\n") ? typed.replaceAll("\n", "\r\n") : typed;
    changeDraft((now) => ({ text, basedOn: now?.basedOn ?? index }));
  }

  function submit() {
    if (!save.isPending)
      save.mutate({ text: draft?.text ?? stored ?? "", basedOn: conflict ? index : (draft?.basedOn ?? index) });
  }

  return (
    <>
      {entry && (
        <Facts
          facts={{
            Size: bytes(entry.value.length),
            Flags: String(entry.flags),
            "Modify index": String(entry.modifyIndex),
            Lock: holder ? `Held by ${holder}` : "Free",
          }}
        />
      )}
      {entry && stored === undefined && draft === undefined ? (
        <Bytes value={entry.value} />
      ) : (
        <textarea
          aria-label="Value"
          rows={conflict ? 5 : 11}
          spellCheck={false}
          value={(draft?.text ?? stored ?? "").replaceAll("\r\n", "\n")}
          onChange={(event) => edit(event.target.value)}
        />
      )}
      {conflict && (
        <>
          <Notice tone="warn">
            Someone {entry ? "changed" : "deleted"} this key while you were editing. Your text is kept, but not saved.{" "}
            {entry && "Below, − is theirs and + is yours."}
          </Notice>
          {entry && <Diff label="From theirs to yours" before={stored ?? "(not plain text)"} after={draft.text} />}
        </>
      )}
      <Failure error={save.error} />
      <div className="row">
        {(stored !== undefined || draft) && (
          // A key of its own, so that a press meant for Save cannot land on it when a conflict turns up.
          <button key={String(conflict)} className={conflict ? "danger" : "primary"} onClick={submit}>
            {conflict ? "Replace theirs with mine" : entry ? "Save" : "Create"}
          </button>
        )}
        {draft && <button onClick={() => changeDraft(() => undefined)}>Discard my changes</button>}
        <small role="status" className="grows">
          {draft ? "Not saved" : savedIndex === index && "Saved"}
        </small>
        {entry && <Delete scope={scope} entry={entry} />}
      </div>
    </>
  );
}

function Delete({ scope, entry }: { scope: Scope; entry: Entry }) {
  // The version that was on the screen when the question was asked.
  const [seen, setSeen] = useState(entry.modifyIndex);
  async function remove() {
    const { applied } = await kvClient.delete({ scope, key: entry.key, mode: { case: "ifIndex", value: seen } });
    await refresh([entry.key]);
    if (!applied) throw new Error("someone changed the key in the meantime, so it was not deleted");
  }
  return (
    <Confirm verb="Delete" what={entry.key} action={remove} onAsk={() => setSeen(entry.modifyIndex)}>
      Its value cannot be brought back. {entry.session && "Its holder loses the lock."}
    </Confirm>
  );
}

function Bytes({ value }: { value: Uint8Array }) {
  const hex = Array.from(value.subarray(0, HEX_BYTES_SHOWN), (byte) => byte.toString(16).padStart(2, "0")).join(" ");
  return (
    <>
      <Notice tone="plain">This value is not plain text, so it cannot be edited here without damage.</Notice>
      <pre role="group" aria-label="Its bytes" tabIndex={0}>
        {hex}
        {value.length > HEX_BYTES_SHOWN && " …"}
      </pre>
    </>
  );
}
