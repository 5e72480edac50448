version: 1
family: readiness
title: One APIService has no backend, so discovery is incomplete
source: https://github.com/kubernetes/kubernetes/issues/72051
cause: A client that wants every group fails for the one that is down, though it has no use for that one.
remedy: Use a command that names what it needs, or wait until the APIService is Available.
tests: partial-discovery
faults: [apiservice-down: {}]
matrix: [{kubectl: kubernetes, kubernetes: [1.15.4, 1.24.3, 1.34.3]}]
subjects:
  api-resources:
    steps: [{run: kubectl api-resources, show: "^error.*"}]
  apply:
    files:
      settings.yaml: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings}
    steps: [kubectl apply -f settings.yaml]
  helm-install:
    matrix: [{helm: [3.9.0, 3.19.0, 4.2.0], kubernetes: 1.34.3}]
    fixtures: {chart: charts/plain}
    steps: [helm install app ./chart]
