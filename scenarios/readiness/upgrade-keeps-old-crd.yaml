version: 1
family: readiness
title: An upgrade uses a field that the old CRD lacks
source: https://github.com/seaweedfs/seaweedfs-operator/issues/203
cause: Helm installs the CRDs of a chart's `crds` folder once, and never updates them.
remedy: Apply the chart's CRDs before the upgrade, unless another release has installed newer ones.
requires: {tools: [kubectl]}
faults: [action: [helm install app ./old]]
matrix: [{helm: 3.19.0, kubernetes: 1.34.3}]
fixtures: {old: charts/lamps-v1, new: charts/lamps-v2}
checks:
  - object: {apiVersion: shop.example/v1, kind: Lamp, metadata: {name: desk}, spec: {watts: 40}}
subjects:
  helm-alone:
    steps: [helm upgrade --install app ./new]
  crds-first:
    steps:
      - kubectl apply --server-side --force-conflicts -f new/crds
      - helm upgrade --install app ./new
