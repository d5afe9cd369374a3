import { type Node, Node_State as State } from "@hexad/contracts/google/cloud/tpu/v2/tpu_pb";
import type { Pool } from "@hexad/contracts/hexad/tpu/v1/tpu_pb";
import { useInfiniteQuery, useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { moment, words } from "../../format.ts";
import { Card } from "../../ui/card.tsx";
import { Confirm } from "../../ui/dialog.tsx";
import { Badge, Failure, Loaded } from "../../ui/states.tsx";
import { More, Table } from "../../ui/table.tsx";
import { EVERYWHERE, partsOf, refresh, REFRESH_MS, toneOf, tpuClient } from "./client.ts";
import { Log } from "./log.tsx";
import { Name } from "./name.tsx";
import { NewNode } from "./new-node.tsx";

export function Nodes({ pools }: { pools: Pool[] }) {
  const list = useInfiniteQuery({
    queryKey: ["tpu", "nodes"],
    refetchInterval: REFRESH_MS,
    initialPageParam: "",
    queryFn: ({ pageParam: pageToken }) => tpuClient.listNodes({ ...EVERYWHERE, pageToken }),
    getNextPageParam: ({ nextPageToken }) => nextPageToken || undefined,
  });
  const start = useMutation({ mutationFn: (name: string) => tpuClient.startNode({ name }), onSuccess: refresh });
  const [logOf, setLogOf] = useState<Node>();
  const [creating, setCreating] = useState(false);

  function actions(node: Node) {
    const { name, state } = node;
    const { id } = partsOf(name);
    return (
      <>
        <button aria-label={`Log of ${id}`} onClick={() => setLogOf(node)}>
          Log
        </button>
        {state === State.STOPPED && (
          <button aria-label={`Start ${id}`} onClick={() => start.mutate(name)}>
            Start
          </button>
        )}
        {state === State.READY && (
          <Confirm verb="Stop" what={id} action={() => tpuClient.stopNode({ name }).then(refresh)}>
            Its workers end, and its chips go to whoever waits.
          </Confirm>
        )}
        {state !== State.DELETING && (
          <Confirm verb="Delete" what={id} action={() => tpuClient.deleteNode({ name }).then(refresh)}>
            Its workers end, and their logs go with it.
          </Confirm>
        )}
      </>
    );
  }

  return (
    <Card
      title="Nodes"
      aside={
        pools.length > 0 && (
          <button className="primary" onClick={() => setCreating(true)}>
            New node
          </button>
        )
      }
    >
      <Failure error={start.error} />
      <Loaded query={list}>
        {({ pages }) => (
          <Table
            label="Nodes"
            rows={pages.flatMap(({ nodes }) => nodes)}
            keyOf={({ name }) => name}
            empty="No nodes in any project."
            columns={[
              { title: "Node", kind: "text", cell: ({ name }) => <Name name={name} /> },
              {
                title: "State",
                kind: "text",
                cell: ({ state, healthDescription }) => (
                  <>
                    <Badge tone={toneOf(State[state])}>{words(State[state])}</Badge>
                    {healthDescription && <small>{healthDescription}</small>}
                  </>
                ),
              },
              { title: "Type", cell: ({ acceleratorType }) => acceleratorType },
              { title: "Made", cell: ({ createTime }) => moment(createTime) },
              { title: "Actions", kind: "actions", cell: actions },
            ]}
          />
        )}
      </Loaded>
      <More query={list} />
      {logOf && <Log node={logOf} onClose={() => setLogOf(undefined)} />}
      {creating && <NewNode pools={pools} onClose={() => setCreating(false)} />}
    </Card>
  );
}
