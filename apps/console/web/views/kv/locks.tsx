import { Selection } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { Behavior, SessionService } from "@hexad/contracts/hexad/kv/v1/sessions_pb";
import { useQuery } from "@tanstack/react-query";
import { clientOf } from "../../api.ts";
import { count } from "../../format.ts";
import { Card } from "../../ui/card.tsx";
import { Confirm } from "../../ui/dialog.tsx";
import { Loaded } from "../../ui/states.tsx";
import { Table } from "../../ui/table.tsx";
import { about, kvClient, refresh, type Scope } from "./store.ts";

/** Only a key knows its holder, so finding locks means reading keys. */
const KEYS_SEARCHED = 1000;
/** A session that holds nothing comes and goes unseen by the watch. */
const REFRESH_MS = 5000;

const sessionClient = clientOf("kv", SessionService);

export function useLocks(scope: Scope, prefix: string) {
  return useQuery({
    queryKey: about(scope, "locks", prefix),
    refetchInterval: REFRESH_MS,
    async queryFn() {
      const { sessions } = await sessionClient.listSessions({ scope });
      if (sessions.length === 0) return { sessions, held: [] };
      const page = await kvClient.read({ scope, key: prefix, selection: Selection.PREFIX, limit: KEYS_SEARCHED });
      const held = page.entries.flatMap(({ key, session }) => (session ? [{ key, session }] : []));
      return { sessions, held, stoppedAfter: page.nextAfter ? page.entries.length : undefined };
    },
  });
}

interface Props {
  scope: Scope;
  locks: ReturnType<typeof useLocks>;
  linkToKey: (key: string) => string;
}

export function LockHolders({ scope, locks, linkToKey }: Props) {
  async function end(id: string) {
    await sessionClient.destroySession({ scope, id });
    await refresh();
  }
  return (
    <Card title="Lock holders">
      <Loaded query={locks}>
        {({ sessions, held, stoppedAfter }) => (
          <>
            <Table
              label="Sessions"
              rows={sessions}
              keyOf={({ id }) => id}
              empty="There are no sessions, so no key is locked."
              columns={[
                {
                  title: "Session",
                  kind: "text",
                  cell: ({ name, id }) => (
                    <>
                      {name || "No name"} <small className="mono">{id}</small>
                    </>
                  ),
                },
                {
                  title: "Holds, under this prefix",
                  kind: "text",
                  cell: ({ id }) =>
                    held
                      .filter(({ session }) => session === id)
                      .map(({ key }) => (
                        <a key={key} className="mono line" href={linkToKey(key)}>
                          {key}
                        </a>
                      )),
                },
                { title: "Node", kind: "text", cell: ({ node }) => node },
                { title: "TTL", cell: ({ ttl }) => ttl || "None" },
                {
                  title: "Actions",
                  kind: "actions",
                  cell: ({ id, name, behavior }) => (
                    <Confirm verb="End" what={`session ${name || id}`} action={() => end(id)}>
                      The keys that it holds are {behavior === Behavior.DELETE ? "deleted" : "unlocked"}, though its
                      owner may still be at work.
                    </Confirm>
                  ),
                },
              ]}
            />
            {stoppedAfter !== undefined && (
              <small>Only the first {count(stoppedAfter)} keys were searched for locks. Browse a longer prefix.</small>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}
