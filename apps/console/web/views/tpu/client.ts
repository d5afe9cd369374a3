import { Tpu } from "@hexad/contracts/google/cloud/tpu/v2/tpu_pb";
import { clientOf } from "../../api.ts";
import { queries } from "../../session.ts";
import type { Tone } from "../../ui/states.tsx";

export const REFRESH_MS = 2000;
export const EVERYWHERE = { parent: "projects/-/locations/-", pageSize: 100 };

export const tpuClient = clientOf("tpu", Tpu);

export function refresh(): Promise<void> {
  return queries.invalidateQueries({ queryKey: ["tpu"] });
}

/** The parts of projects/P/locations/L/nodes/ID. */
export function partsOf(name: string) {
  const [, project = "", , location = "", collection = "", id = ""] = name.split("/");
  return { project, location, collection, id };
}

export function toneOf(state: string | undefined = ""): Tone {
  if (["READY", "ACTIVE"].includes(state)) return "good";
  if (["FAILED", "PREEMPTED", "TERMINATED"].includes(state)) return "bad";
  return ["STOPPED", "SUSPENDED"].includes(state) ? "plain" : "warn";
}
