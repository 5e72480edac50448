version: 1
family: crd-race
title: Helm installs a chart with a crds/ folder
source: https://github.com/helm/helm/issues/32671
cause: Helm 3 waits for the CRDs in crds/ before it builds the release. Helm 4 waits only with `--wait`.
remedy: With Helm 4, pass `--wait`.
fixtures: {chart: charts/crds-folder}
faults: [crd-delay: {}]
checks:
  - object: {apiVersion: example.io/v1, kind: Widget, metadata: {name: first}}
subjects:
  default-flags:
    tests: crd-wait
    matrix:
      - {helm: [3.9.0, 3.19.0, 4.0.0, 4.2.0], kubernetes: 1.34.3}
      - {helm: [3.19.0, 4.2.0], kubernetes: 1.24.3}
      - {helm: [3.19.0, 4.2.0], cluster: [kind, minikube]}
    steps: [helm install app ./chart]
  wait:
    tests: wait-established
    matrix: [{helm: [3.9.0, 3.19.0, 4.0.0, 4.2.0], kubernetes: 1.34.3}]
    steps: [helm install app ./chart --wait]
