import { ClusterService } from "@hexad/contracts/hexad/kv/v1/cluster_pb";
import { useQuery } from "@tanstack/react-query";
import { clientOf } from "../../api.ts";
import { goTo, linkTo, useRoute } from "../../route.ts";
import { Card } from "../../ui/card.tsx";
import { Choice, Field, Form } from "../../ui/form.tsx";
import { Badge, Empty, Loaded } from "../../ui/states.tsx";
import { Editor } from "./editor.tsx";
import { LockHolders, useLocks } from "./locks.tsx";
import { type Scope, useLive } from "./store.ts";
import { Folder } from "./tree.tsx";

const cluster = clientOf("kv", ClusterService);

export function Kv() {
  const { parameters } = useRoute();
  const datacenters = useQuery({
    queryKey: ["datacenters"],
    queryFn: async () => (await cluster.listDatacenters({})).datacenters,
  });
  const { datacenter = "", partition = "", namespace = "", prefix = "", key } = parameters;
  const scope: Scope = { datacenter, partition, namespace };
  const live = useLive(scope);
  const locks = useLocks(scope, prefix);
  const linkToKey = (name: string | undefined) => linkTo("kv", { ...scope, prefix, key: name });

  return (
    <Loaded query={datacenters}>
      {(names) => (
        <>
          <Form
            key={linkTo("kv", { ...scope, prefix })}
            className="fields scope"
            onSubmit={(value) =>
              goTo("kv", {
                datacenter,
                partition: value("partition"),
                namespace: value("namespace"),
                prefix: value("prefix"),
              })
            }
          >
            <Choice
              label="Datacenter"
              options={names}
              value={datacenter || names[0]}
              onChoose={(chosen) => goTo("kv", { ...scope, prefix, datacenter: chosen })}
            />
            <Field label="Partition" name="partition" defaultValue={partition} placeholder="default" />
            <Field label="Namespace" name="namespace" defaultValue={namespace} placeholder="default" />
            <Field label="Prefix" name="prefix" defaultValue={prefix} placeholder="All keys" />
            <button>Browse</button>
          </Form>
          <div className="split">
            <Card
              title="Keys"
              aside={
                live !== undefined && <Badge tone={live ? "good" : "warn"}>{live ? "Live" : "Reconnecting"}</Badge>
              }
            >
              <div className="tree">
                <Folder
                  key={linkToKey(undefined)}
                  path={prefix}
                  tree={{ scope, selected: key, linkToKey, locked: new Set(locks.data?.held.map((lock) => lock.key)) }}
                />
              </div>
              <Form onSubmit={(value) => (location.hash = linkToKey(value("key")))}>
                <Field label="Open or add a key" name="key" required placeholder="app/setting" />
                <button>Open</button>
              </Form>
            </Card>
            {key === undefined ? (
              <div className="card">
                <Empty>Choose a key to see or change its value.</Empty>
              </div>
            ) : (
              <Editor key={linkToKey(key)} scope={scope} name={key} sessions={locks.data?.sessions ?? []} />
            )}
          </div>
          <LockHolders scope={scope} locks={locks} linkToKey={linkToKey} />
        </>
      )}
    </Loaded>
  );
}
