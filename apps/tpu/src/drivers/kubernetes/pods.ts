import type { V1Affinity, V1OwnerReference, V1Pod, V1Service } from "@kubernetes/client-node";
import type { WorkerPlan, WorkerState } from "../../domain/driver.ts";
import { parseLaunch } from "../../domain/resources/node-states.ts";
import { workerCommand } from "../worker-command.ts";
import { limitsOf, templateOf, tolerationsOf, volumesOf } from "./pod-template.ts";

export const LAUNCH_LABEL = "hexad/launch";
export const NODE_POOL_LABEL = "cloud.google.com/gke-nodepool";
export const CONTAINER = "worker";
const TOPOLOGY_LABEL = "cloud.google.com/gke-tpu-topology";
const NODE_LABEL = "hexad/node";
const MANAGED = { "app.kubernetes.io/managed-by": "hexad" };

export function serviceName(nodeId: number): string {
  return `tpu-${nodeId}`;
}

/** Every launch of a worker has the same name, so the cluster itself refuses a second while the first exists. */
export function podName(nodeId: number, worker: number): string {
  return `${serviceName(nodeId)}-${worker}`;
}

export function launchOf(pod: V1Pod): string | undefined {
  return pod.metadata?.labels?.[LAUNCH_LABEL];
}

/** Gives the workers of a node of several hosts their names in DNS. It also owns the pods of any node. */
export function serviceFor(nodeId: number): V1Service {
  const selector = { [NODE_LABEL]: String(nodeId) };
  return {
    metadata: { name: serviceName(nodeId), labels: { ...MANAGED, ...selector } },
    spec: { clusterIP: "None", selector, publishNotReadyAddresses: true },
  };
}

export function podFor(plan: WorkerPlan, stopSeconds: number, serviceUid?: string): V1Pod {
  const { launch, nodeName, type, runtime, site } = plan;
  const { nodeId, worker } = parseLaunch(launch);
  const name = podName(nodeId, worker);
  const { command, env: given } = workerCommand(plan, (other) => `${podName(nodeId, other)}.${serviceName(nodeId)}`);
  const template = templateOf(plan);
  const asRoot = runtime.user === 0;
  // An image that does not know the user would leave it with "/". A volume for it would make `kubectl drain` refuse.
  const env = asRoot ? given : { HOME: "/tmp", ...given };
  const { volumes, volumeMounts } = volumesOf(template);
  return {
    metadata: {
      name,
      labels: { ...MANAGED, [NODE_LABEL]: String(nodeId), [LAUNCH_LABEL]: launch },
      annotations: { "hexad/name": nodeName },
      ownerReferences: serviceUid === undefined ? undefined : [ownerReference(nodeId, serviceUid)],
    },
    spec: {
      // The reconciler decides what follows a worker's end.
      restartPolicy: "Never",
      terminationGracePeriodSeconds: stopSeconds,
      serviceAccountName: template.serviceAccount,
      automountServiceAccountToken: template.serviceAccount !== undefined,
      enableServiceLinks: false,
      ...(type.hosts > 1 && { hostname: name, subdomain: serviceName(nodeId) }),
      nodeSelector: { ...type.selectors, ...(site && { [NODE_POOL_LABEL]: site }) },
      affinity: affinityFor(plan, nodeId),
      tolerations: tolerationsOf(plan),
      volumes,
      imagePullSecrets: runtime.imagePullSecrets.map((secret) => ({ name: secret })),
      securityContext: {
        runAsUser: runtime.user,
        runAsGroup: runtime.group ?? runtime.user,
        runAsNonRoot: !asRoot,
        fsGroup: template.fsGroup,
        seccompProfile: { type: "RuntimeDefault" },
      },
      containers: [
        {
          name: CONTAINER,
          image: runtime.image,
          command: command.map(literal),
          env: Object.entries(env).map(([variable, value]) => ({ name: variable, value: literal(value) })),
          envFrom: template.secrets.map((secret) => ({ secretRef: { name: secret } })),
          resources: { limits: limitsOf(plan) },
          volumeMounts,
          securityContext: { allowPrivilegeEscalation: false, ...(!asRoot && { capabilities: { drop: ["ALL"] } }) },
          terminationMessagePolicy: "FallbackToLogsOnError",
        },
      ],
    },
  };
}

/** `kubectl drain` evicts only pods that name a controller, since nothing would replace the others. */
function ownerReference(nodeId: number, uid: string): V1OwnerReference {
  return { apiVersion: "v1", kind: "Service", name: serviceName(nodeId), uid, controller: true };
}

/** With an autoscaler, Hexad cannot choose the node pool of a TPU slice, so it asks the scheduler to keep it in one. */
function affinityFor({ pool, type }: WorkerPlan, nodeId: number): V1Affinity | undefined {
  if (!pool.autoscale || type.hosts === 1 || !(TOPOLOGY_LABEL in type.selectors)) return undefined;
  const term = { topologyKey: NODE_POOL_LABEL, labelSelector: { matchLabels: { [NODE_LABEL]: String(nodeId) } } };
  return { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
}

/** The kubelet expands $(NAME) in commands and variables, and reads $$ as $. */
function literal(text: string): string {
  return text.replaceAll("$", () => "$$");
}

export function stateOf({ metadata, spec, status }: V1Pod): WorkerState {
  const container = status?.containerStatuses?.[0]?.state;
  const condition = (type: string) => status?.conditions?.find((candidate) => candidate.type === type);
  const evicted = metadata?.deletionTimestamp !== undefined;
  if (container?.terminated || hasFinished({ status })) {
    const { exitCode, reason, message = status?.message } = container?.terminated ?? {};
    const lastLine = message?.trim().split("\n").at(-1)?.slice(0, 300);
    const how =
      exitCode === undefined
        ? "ended"
        : `ended with status ${exitCode}${reason === "OOMKilled" ? ", out of memory" : ""}`;
    return { phase: "ended", problem: lastLine ? `${how}: ${lastLine}` : how, exitCode, evicted };
  }
  if (evicted) return { phase: "ended", problem: "was deleted or evicted", evicted };
  if (!spec?.nodeName) return { phase: "unplaced", problem: condition("PodScheduled")?.message };
  if (condition("Ready")?.status === "True") return { phase: "ready", address: status?.podIP };
  const { reason, message } = container?.waiting ?? {};
  return { phase: "starting", problem: reason && [reason, message].filter(Boolean).join(": ") };
}

/** Whether its container writes output, or has written all. */
export function outputOf({ status }: V1Pod): "none" | "growing" | "complete" {
  const { running, terminated } = status?.containerStatuses?.[0]?.state ?? {};
  if (terminated) return "complete";
  return running ? "growing" : "none";
}

/** A finished pod holds no resource. */
export function hasFinished({ status }: Pick<V1Pod, "status">): boolean {
  return status?.phase === "Succeeded" || status?.phase === "Failed";
}
