import { useInfiniteQuery } from "@tanstack/react-query";
import { goTo, linkTo, useRoute } from "../../route.ts";
import { Card } from "../../ui/card.tsx";
import { Choice } from "../../ui/form.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { More } from "../../ui/table.tsx";
import { useKeys } from "../keys/key-services.ts";
import { actingFor, flowsClient, Status } from "./client.tsx";
import { Revisions } from "./revisions.tsx";
import { TestUsers } from "./test-users.tsx";

export function Flows() {
  const { parameters } = useRoute();
  return (
    <Loaded query={useKeys("flows")}>
      {(keys) => {
        const accounts = keys.filter(({ account }) => !account);
        const chosen = accounts.find(({ id }) => id === parameters.account) ?? accounts[0];
        return chosen === undefined ? (
          <Empty>
            No accounts yet. <a href={linkTo("keys", { service: "flows" })}>Make one</a>.
          </Empty>
        ) : (
          <>
            <Choice
              label="Account"
              options={accounts.map(({ id, label }) => [id, label ? `${label} (${id})` : id])}
              value={chosen.id}
              onChoose={(account) => goTo("flows", { account })}
            />
            <AccountFlows account={chosen.id} wanted={parameters.flow} />
          </>
        );
      }}
    </Loaded>
  );
}

function AccountFlows({ account, wanted }: { account: string; wanted: string | undefined }) {
  const list = useInfiniteQuery({
    queryKey: ["flows", account],
    initialPageParam: "",
    queryFn: ({ pageParam: pageToken }) => flowsClient.listFlows({ pageToken }, actingFor(account)),
    getNextPageParam: ({ meta }) => meta?.nextPageToken || undefined,
  });
  return (
    <Loaded query={list}>
      {({ pages }) => {
        const flows = pages.flatMap((page) => page.flows.flatMap(({ latest }) => latest ?? []));
        const sid = wanted ?? flows[0]?.sid;
        if (sid === undefined) return <Empty>This account has no flows.</Empty>;
        return (
          <div className="split">
            <Card title="Flows">
              <div className="tree flat">
                <ul>
                  {flows.map((flow) => (
                    <li key={flow.sid}>
                      <a
                        href={linkTo("flows", { account, flow: flow.sid })}
                        aria-current={flow.sid === sid || undefined}
                      >
                        {flow.friendlyName} <Status status={flow.status} />
                      </a>
                    </li>
                  ))}
                </ul>
                <More query={list} />
              </div>
            </Card>
            <div className="stack" key={sid}>
              <Revisions account={account} sid={sid} />
              <TestUsers account={account} sid={sid} />
            </div>
          </div>
        );
      }}
    </Loaded>
  );
}
