version: 1
family: conditions
title: A chart uses an API that the server no longer has
inspired-by: https://github.com/redpanda-data/kminion/issues/196
cause: Kubernetes 1.25 removed `policy/v1beta1`. Helm's advice to install CRDs first is beside the point.
remedy: Use `policy/v1`.
matrix: [{helm: 3.19.0, kubernetes: [1.24.3, 1.34.3]}]
fixtures: {chart: charts/plain}
files:
  chart/templates/budget.yaml: |
    apiVersion: ${{ api }}
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
vars: {api: policy/v1}
faults: [setting: {api: policy/v1beta1}]
steps: [helm install app ./chart]
