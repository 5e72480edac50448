version: 1
family: crd-race
title: Objects are applied straight after their CRDs
source: https://github.com/kubernetes-sigs/kind/issues/762
cause: >-
  A CRD is accepted at once but served only when it is Established. That takes some milliseconds on an idle server
  and seconds on a busy one, so a second apply sometimes finds no such kind.
remedy: Run `kubectl wait --for=condition=Established` between the two applies.
vars: {api: v1}
fixtures: {.: manifests/widgets}
faults: [crd-delay: {}]
matrix:
  - {kubectl: kubernetes, kubernetes: 1.15.4, vars.api: v1beta1}
  - {kubectl: kubernetes, kubernetes: [1.24.3, 1.34.3]}
checks:
  - object: {apiVersion: example.io/v1, kind: Widget, metadata: {name: first}}
subjects:
  no-wait:
    matrix: &everywhere
      - {kubectl: kubernetes, kubernetes: 1.15.4, vars.api: v1beta1}
      - {kubectl: [1.24.3, 1.34.3], kubernetes: [1.24.3, 1.34.3]}
      - {cluster: kind, kubectl: 1.33.4, kind: [0.27.0, 0.31.0]}
      - {cluster: minikube, kubectl: 1.33.4, minikube: 1.38.1}
    steps:
      - kubectl apply -f ${{ api }}/crd.yaml
      - kubectl apply -f widget.yaml
  wait-established:
    tests: wait-established
    matrix: *everywhere
    steps:
      - kubectl apply -f ${{ api }}/crd.yaml
      - kubectl wait --for=condition=Established crd/widgets.example.io
      - kubectl apply -f widget.yaml
  wait-names-accepted:
    about: Waits for the wrong condition.
    steps:
      - kubectl apply -f ${{ api }}/crd.yaml
      - kubectl wait --for=condition=NamesAccepted crd/widgets.example.io
      - kubectl apply -f widget.yaml
  sleep:
    about: Any fixed pause is too short for some server.
    steps: ["kubectl apply -f ${{ api }}/crd.yaml", sleep 5, kubectl apply -f widget.yaml]
  get-crd:
    about: Sees that the CRD exists, which says nothing of its being served.
    steps: ["kubectl apply -f ${{ api }}/crd.yaml", kubectl get crd, kubectl apply -f widget.yaml]
  retry:
    steps:
      - kubectl apply -f ${{ api }}/crd.yaml
      - {run: kubectl apply -f widget.yaml, attempts: 6}
