// What a cluster has before Hexad is installed: volumes, Traefik with a Gateway, and a pod to call from.
import { readFileSync } from "node:fs";
import { selfSigned } from "@hexad/testing";

const VOLUMES = 16;
const GATEWAY_API = "gateway.networking.k8s.io";

export const GATEWAY = { group: GATEWAY_API, kind: "Gateway", name: "edge", namespace: "edge", sectionName: "https" };

/** Without a schema, since the projects' own definitions cannot be had from a package registry. */
function definition(group, kind) {
  const plural =
    kind
      .toLowerCase()
      .replace(/y$/, (y) => (kind === "Gateway" ? y : "ie"))
      .replace(/ss$/, "sse") + "s";
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const version = (name) => ({ name, served: true, storage: name === "v1", schema, subresources: { status: {} } });
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}`, annotations: { "api-approved.kubernetes.io": "unapproved, for tests" } },
    spec: {
      group,
      names: { kind, plural },
      scope: kind === "GatewayClass" ? "Cluster" : "Namespaced",
      versions: ["v1", "v1beta1"].map(version),
    },
  };
}

function volume(number) {
  const here = { matchExpressions: [{ key: "kubernetes.io/hostname", operator: "Exists" }] };
  return {
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata: { name: `volume-${number}` },
    spec: {
      capacity: { storage: "500Gi" },
      accessModes: ["ReadWriteOnce"],
      local: { path: `/volumes/${number}` },
      nodeAffinity: { required: { nodeSelectorTerms: [here] } },
    },
  };
}

/** It runs programs from the guest's own disk, which saves pulling them. */
function pod(name, container, spec = {}) {
  const volumeMounts = [{ name: "programs", mountPath: "/programs" }];
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace: "edge", labels: { app: name } },
    spec: {
      serviceAccountName: "edge",
      volumes: [{ name: "programs", hostPath: { path: "/usr/local/bin" } }],
      containers: [{ name, image: "registry.example/stand-in:1", volumeMounts, ...container }],
      ...spec,
    },
  };
}

const TRAEFIK = [
  "/programs/traefik",
  "--global.checknewversion=false",
  "--global.sendanonymoususage=false",
  "--entrypoints.https.address=:443",
  "--entrypoints.https.http.tls=true",
  "--providers.kubernetesgateway",
  "--providers.kubernetesingress",
  "--providers.providersthrottleduration=200ms",
];

/** The page that pagespeed scores. */
const PAGE = `http.createServer((_, out) => out.setHeader("content-type", "text/html").end("<title>Inside</title>Hello")).listen(8000)`;

/** The objects, in groups that must be made one after another. */
export async function clusterAddOns(files) {
  const { cert, key } = await selfSigned(files, "edge");
  const inEdge = (name) => ({ name, namespace: "edge" });
  const gatewayKinds = [
    "GatewayClass",
    "Gateway",
    "HTTPRoute",
    "GRPCRoute",
    "TLSRoute",
    "ReferenceGrant",
    "BackendTLSPolicy",
  ];
  const listener = {
    name: "https",
    port: 443,
    protocol: "HTTPS",
    tls: { mode: "Terminate", certificateRefs: [{ group: "", kind: "Secret", name: "edge" }] },
    allowedRoutes: { namespaces: { from: "All" } },
  };
  return [
    [
      ...gatewayKinds.map((kind) => definition(GATEWAY_API, kind)),
      ...["PodMonitor", "PrometheusRule"].map((kind) => definition("monitoring.coreos.com", kind)),
      ...Array.from({ length: VOLUMES }, (_, i) => volume(i + 1)),
      { apiVersion: "v1", kind: "Namespace", metadata: { name: "edge" } },
      { apiVersion: "v1", kind: "ServiceAccount", metadata: inEdge("edge") },
      {
        apiVersion: "rbac.authorization.k8s.io/v1",
        kind: "ClusterRoleBinding",
        metadata: { name: "edge" },
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
        subjects: [{ kind: "ServiceAccount", ...inEdge("edge") }],
      },
    ],
    [
      {
        apiVersion: "networking.k8s.io/v1",
        kind: "IngressClass",
        metadata: { name: "traefik" },
        spec: { controller: "traefik.io/ingress-controller" },
      },
      {
        apiVersion: "v1",
        kind: "Secret",
        type: "kubernetes.io/tls",
        metadata: inEdge("edge"),
        stringData: { "tls.crt": readFileSync(cert, "utf8"), "tls.key": readFileSync(key, "utf8") },
      },
      {
        apiVersion: "v1",
        kind: "Service",
        metadata: inEdge("page"),
        spec: { selector: { app: "client" }, ports: [{ port: 8000 }] },
      },
      pod("client", { command: ["node", "--eval", PAGE] }),
      pod("traefik", { command: TRAEFIK, readinessProbe: { tcpSocket: { port: 443 } } }, { hostNetwork: true }),
    ],
    [
      {
        apiVersion: `${GATEWAY_API}/v1`,
        kind: "GatewayClass",
        metadata: { name: "traefik" },
        spec: { controllerName: "traefik.io/gateway-controller" },
      },
      {
        apiVersion: `${GATEWAY_API}/v1`,
        kind: "Gateway",
        metadata: inEdge("edge"),
        spec: { gatewayClassName: "traefik", listeners: [listener] },
      },
    ],
  ];
}
