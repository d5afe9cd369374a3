import { QueuedResourceState_State as State } from "@hexad/contracts/google/cloud/tpu/v2/tpu_pb";
import { useInfiniteQuery } from "@tanstack/react-query";
import { words } from "../../format.ts";
import { Card } from "../../ui/card.tsx";
import { Confirm } from "../../ui/dialog.tsx";
import { Badge, Loaded } from "../../ui/states.tsx";
import { More, Table } from "../../ui/table.tsx";
import { EVERYWHERE, partsOf, refresh, REFRESH_MS, toneOf, tpuClient } from "./client.ts";
import { Name } from "./name.tsx";

export function QueuedResources() {
  const list = useInfiniteQuery({
    queryKey: ["tpu", "queued"],
    refetchInterval: REFRESH_MS,
    initialPageParam: "",
    queryFn: ({ pageParam: pageToken }) => tpuClient.listQueuedResources({ ...EVERYWHERE, pageToken }),
    getNextPageParam: ({ nextPageToken }) => nextPageToken || undefined,
  });
  return (
    <Card title="Queued resources">
      <Loaded query={list}>
        {({ pages }) => (
          <Table
            label="Queued resources"
            rows={pages.flatMap(({ queuedResources }) => queuedResources)}
            keyOf={({ name }) => name}
            empty="No queued resources."
            columns={[
              { title: "Name", kind: "text", cell: ({ name }) => <Name name={name} /> },
              {
                title: "State",
                kind: "text",
                cell: ({ state }) => (
                  <>
                    <Badge tone={toneOf(state && State[state.state])}>{words(state && State[state.state])}</Badge>
                    {state?.stateData.case === "failedData" && <small>{state.stateData.value.error?.message}</small>}
                  </>
                ),
              },
              {
                title: "Actions",
                kind: "actions",
                cell: ({ name }) => (
                  <Confirm
                    verb="Delete"
                    what={`queued resource ${partsOf(name).id}`}
                    action={() => tpuClient.deleteQueuedResource({ name, force: true }).then(refresh)}
                  >
                    It leaves the queue, and any nodes that it has are deleted.
                  </Confirm>
                ),
              },
            ]}
          />
        )}
      </Loaded>
      <More query={list} />
    </Card>
  );
}
