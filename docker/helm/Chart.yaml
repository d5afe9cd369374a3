apiVersion: v2
name: hexad
description: Six well-known web APIs that you run yourself, over REST and gRPC
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
