import type { Pool } from "@hexad/contracts/hexad/tpu/v1/tpu_pb";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Buttons, Dialog } from "../../ui/dialog.tsx";
import { Choice, Field, Form, type Values } from "../../ui/form.tsx";
import { Failure, Loaded } from "../../ui/states.tsx";
import { refresh, tpuClient } from "./client.ts";

export function NewNode({ pools, onClose }: { pools: Pool[]; onClose: () => void }) {
  const locations = [...new Set(pools.map((pool) => pool.location))];
  const [location, setLocation] = useState(locations[0] ?? "");
  const types = new Set(pools.flatMap((pool) => (pool.location === location ? pool.acceleratorTypes : [])));
  const runtimes = useQuery({
    queryKey: ["runtimes", location],
    // Every project is offered the same.
    queryFn: () => tpuClient.listRuntimeVersions({ parent: `projects/any/locations/${location}`, pageSize: 1000 }),
  });
  const create = useMutation({
    mutationFn: (value: Values) =>
      tpuClient.createNode({
        parent: `projects/${value("project").trim()}/locations/${location}`,
        nodeId: value("name").trim(),
        node: { acceleratorType: value("type"), runtimeVersion: value("runtime") },
      }),
    onSuccess: refresh,
  });
  return (
    <Dialog title="New node" onClose={onClose}>
      {(close) => (
        <Form
          className="stack"
          busy={create.isPending}
          onSubmit={(value) => create.mutate(value, { onSuccess: close })}
        >
          <Field label="Name" name="name" required />
          <Field label="Project" name="project" required />
          <div className="fields">
            <Choice label="Location" options={locations} onChoose={setLocation} />
            <Choice label="Type" name="type" options={[...types]} />
            <Loaded query={runtimes}>
              {({ runtimeVersions }) => (
                <Choice label="Runtime" name="runtime" options={runtimeVersions.map(({ version }) => version)} />
              )}
            </Loaded>
          </div>
          <Failure error={create.error} />
          <Buttons close={close}>
            <button className="primary">Create</button>
          </Buttons>
        </Form>
      )}
    </Dialog>
  );
}
