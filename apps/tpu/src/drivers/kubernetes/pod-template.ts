// What the operator's templates add to a worker's pod.
import type { V1Toleration, V1Volume, V1VolumeMount } from "@kubernetes/client-node";
import type { PodTemplate } from "../../domain/catalog/schema.ts";
import type { WorkerSpec } from "../../domain/driver.ts";

const SHARED_MEMORY = "hexad-shared-memory";

/** The runtime's and the type's together. Their lists are joined, and the type's single values win. */
export function templateOf({ runtime: { pod: ofRuntime }, type: { pod: ofType } }: WorkerSpec): PodTemplate {
  const both = [ofRuntime, ofType].filter((template) => template !== undefined);
  return {
    ...ofRuntime,
    ...ofType,
    secrets: both.flatMap(({ secrets }) => secrets),
    volumes: both.flatMap(({ volumes }) => volumes),
    volumeMounts: both.flatMap(({ volumeMounts }) => volumeMounts),
    tolerations: both.flatMap(({ tolerations }) => tolerations),
  };
}

/** Kubernetes takes them as the requests too. */
export function limitsOf(spec: WorkerSpec): Record<string, string> {
  const { cpu, memory } = templateOf(spec);
  return { [spec.type.resource]: String(spec.type.chipsPerHost), ...(cpu && { cpu }), ...(memory && { memory }) };
}

export function tolerationsOf(spec: WorkerSpec): V1Toleration[] {
  return [{ key: spec.type.resource, operator: "Exists" }, ...templateOf(spec).tolerations];
}

export function volumesOf(template: PodTemplate): { volumes: V1Volume[]; volumeMounts: V1VolumeMount[] } {
  const { volumes, volumeMounts, sharedMemory } = template;
  if (sharedMemory === undefined) return { volumes, volumeMounts };
  return {
    volumes: [...volumes, { name: SHARED_MEMORY, emptyDir: { medium: "Memory", sizeLimit: sharedMemory } }],
    volumeMounts: [...volumeMounts, { name: SHARED_MEMORY, mountPath: "/dev/shm" }],
  };
}
