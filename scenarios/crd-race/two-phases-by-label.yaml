version: 1
family: crd-race
title: The CRDs of a release file are picked out by a label and applied first
source: https://github.com/kubernetes-sigs/kind/issues/762
cause: >-
  The first phase fails even on a fast server, because kubectl maps every object before it filters by label. It does
  make the CRDs, so the second phase has the same race as any two applies.
remedy: Ship the CRDs in a file of their own, and wait until they are Established.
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
    steps:
      - &crds {run: "kubectl apply -l example.io/crd-install=true -f ${{ api }}/release.yaml", allow-failure: true}
      - kubectl apply -f ${{ api }}/release.yaml
  wait-established:
    steps:
      - *crds
      - kubectl wait --for=condition=Established crd -l example.io/crd-install=true
      - kubectl apply -f ${{ api }}/release.yaml
