version: 1
family: crd-race
title: "`kubectl wait` meets a CRD that has no conditions yet"
source: https://github.com/stackrox/stackrox/issues/22739
cause: A new CRD's conditions are null for a moment, and `kubectl wait` takes that for an error.
remedy: Retry the wait, or poll the condition with `kubectl get -o jsonpath`.
vars: {api: v1}
fixtures: {.: manifests/widgets}
faults: [crd-delay: {conditions: all}]
matrix:
  - {kubectl: kubernetes, kubernetes: 1.15.4, vars.api: v1beta1}
  - {kubectl: kubernetes, kubernetes: [1.24.3, 1.34.3]}
checks:
  - object: {apiVersion: example.io/v1, kind: Widget, metadata: {name: first}}
subjects:
  wait:
    tests: wait-no-conditions
    steps:
      - kubectl apply -f ${{ api }}/crd.yaml
      - kubectl wait --for=condition=Established crd/widgets.example.io
      - kubectl apply -f widget.yaml
  retried-wait:
    steps:
      - kubectl apply -f ${{ api }}/crd.yaml
      - {run: kubectl wait --for=condition=Established crd/widgets.example.io, attempts: 6}
      - kubectl apply -f widget.yaml
