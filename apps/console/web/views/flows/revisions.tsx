import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { moment } from "../../format.ts";
import { Card } from "../../ui/card.tsx";
import { Diff } from "../../ui/diff.tsx";
import { Choice } from "../../ui/form.tsx";
import { Loaded } from "../../ui/states.tsx";
import { More, Table } from "../../ui/table.tsx";
import { actingFor, type FlowRef, flowsClient, Status } from "./client.tsx";
import { indentJson } from "./indent-json.ts";

export function Revisions({ account, sid }: FlowRef) {
  const list = useInfiniteQuery({
    queryKey: ["revisions", account, sid],
    initialPageParam: "",
    queryFn: ({ pageParam: pageToken }) =>
      flowsClient.listRevisions({ sid, pageToken, pageSize: 10 }, actingFor(account)),
    getNextPageParam: ({ meta }) => meta?.nextPageToken || undefined,
  });
  const revisions = list.data?.pages.flatMap((page) => page.revisions) ?? [];
  const [chosen, choose] = useState<{ from: number; to: number }>();
  const latest = revisions[0]?.revision ?? 1;
  const { from, to } = chosen ?? { from: latest - 1, to: latest };
  const numbers = [...new Set([...revisions.map(({ revision }) => revision), from, to])].filter(Boolean).map(String);

  return (
    <Card title={revisions[0]?.friendlyName ?? "Revisions"} aside={<small className="mono">{sid}</small>}>
      <Loaded query={list}>
        {() => (
          <>
            <Table
              label="Revisions"
              rows={revisions}
              keyOf={({ revision }) => String(revision)}
              empty=""
              columns={[
                {
                  title: "Revision",
                  cell: ({ revision }) => (
                    <button className="link" onClick={() => choose({ from: revision - 1, to: revision })}>
                      Revision {revision}
                    </button>
                  ),
                },
                { title: "Status", cell: ({ status }) => <Status status={status} /> },
                { title: "Message", kind: "text", cell: ({ commitMessage }) => commitMessage ?? "–" },
                { title: "Made", cell: ({ dateUpdated }) => moment(dateUpdated) },
              ]}
            />
            <More query={list}>Load older revisions</More>
            <div className="fields">
              <Choice
                label="Changes from"
                options={[...numbers, ["0", "Nothing"]]}
                value={from}
                onChoose={(number) => choose({ from: Number(number), to })}
              />
              <Choice
                label="To"
                options={numbers}
                value={to}
                onChoose={(number) => choose({ from, to: Number(number) })}
              />
            </div>
            <Changes account={account} sid={sid} from={from} to={to} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Changes({ account, sid, from, to }: FlowRef & { from: number; to: number }) {
  async function definition(number: number) {
    if (number === 0) return "";
    const { revision } = await flowsClient.getRevision({ sid, revision: String(number) }, actingFor(account));
    return indentJson(revision?.definition ?? "");
  }
  const pair = useQuery({
    queryKey: ["definitions", account, sid, from, to],
    staleTime: Infinity,
    queryFn: () => Promise.all([definition(from), definition(to)]),
  });
  return (
    <Loaded query={pair}>
      {([before, after]) =>
        from === 0 ? (
          <pre role="group" aria-label="Definition" tabIndex={0}>
            {after}
          </pre>
        ) : (
          <Diff label="Changes to the definition" before={before} after={after} />
        )
      }
    </Loaded>
  );
}
