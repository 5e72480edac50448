version: 1
family: conditions
title: A disruption budget requires the only replica, so its node never drains
inspired-by: https://github.com/helm/charts/issues/7127
cause: The chart's defaults are one replica and a budget with `minAvailable` of one, which allows no eviction.
remedy: Use `maxUnavailable`, or create the budget only for more than one replica.
requires: {pods: simulated}
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/cache.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: cache}
    spec:
      replicas: 1
      selector: {matchLabels: {app: cache}}
      template:
        metadata: {labels: {app: cache}}
        spec:
          containers: [{name: cache, image: "example.com/cache:1"}]
    ---
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: cache}
    spec:
      ${{ limit }}: 1
      selector: {matchLabels: {app: cache}}
faults: [rule: budget-blocks-drain]
steps: [helm install app ./chart]
subjects:
  min-available: {vars: {limit: minAvailable}}
  max-unavailable: {vars: {limit: maxUnavailable}}
