import type { Node } from "@hexad/contracts/google/cloud/tpu/v2/tpu_pb";
import { WorkerService } from "@hexad/contracts/hexad/tpu/v1/tpu_pb";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { clientOf } from "../../api.ts";
import { Buttons, Dialog } from "../../ui/dialog.tsx";
import { Choice } from "../../ui/form.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { partsOf, REFRESH_MS } from "./client.ts";

const TAIL_LINES = 1000;
const workers = clientOf("tpu", WorkerService);

export function Log({ node: { name, networkEndpoints }, onClose }: { node: Node; onClose: () => void }) {
  const [worker, setWorker] = useState(0);
  const log = useQuery({
    queryKey: ["tpu", "log", name, worker],
    queryFn: () => workers.readLog({ name, worker, tailLines: TAIL_LINES }),
    refetchInterval: REFRESH_MS,
    gcTime: 0,
  });
  return (
    <Dialog title={`Log of ${partsOf(name).id}`} wide onClose={onClose}>
      {(close) => (
        <>
          {networkEndpoints.length > 1 && (
            <Choice
              label="Worker"
              options={networkEndpoints.map((_, id) => String(id))}
              onChoose={(id) => setWorker(Number(id))}
            />
          )}
          <Loaded query={log}>
            {({ text }) =>
              text === "" ? (
                <Empty>The worker has written nothing.</Empty>
              ) : (
                <pre className="log" role="group" aria-label="Output" tabIndex={0}>
                  <span>{text}</span>
                </pre>
              )
            }
          </Loaded>
          <Buttons close={close} />
        </>
      )}
    </Dialog>
  );
}
