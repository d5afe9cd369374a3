# GKE's smaller TPU types, with a worker that idles. Put your own under tpu.catalog in the values.
locations:
  cluster-a: { displayName: This cluster }
runtimeVersions:
  default: { image: "busybox:1.37" }
pools:
  v4: { location: cluster-a, types: [v4-8, v4-16, v4-32] }
  v5e: { location: cluster-a, types: [v5litepod-1, v5litepod-4, v5litepod-8, v5litepod-16] }
  v5p: { location: cluster-a, types: [v5p-8, v5p-16, v5p-32] }
  v6e: { location: cluster-a, types: [v6e-1, v6e-4, v6e-8, v6e-16] }
