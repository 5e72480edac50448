version: 1
family: crd-race
title: A chart of many CRDs is piped into kubectl, then the main chart
source: https://github.com/kubernetes-sigs/kind/issues/762
cause: The plain objects of the main chart are made and its custom ones are not, which leaves half an install.
remedy: Run `kubectl wait --for=condition=Established crd --all` between the two.
vars: {api: v1}
requires: {tools: [helm]}
fixtures: {mesh-init: charts/mesh-init, mesh: charts/mesh}
faults: [crd-delay: {}]
matrix:
  - {kubectl: kubernetes, kubernetes: 1.15.4, vars.api: v1beta1}
  - {kubectl: kubernetes, kubernetes: [1.24.3, 1.34.3]}
checks:
  - object: {apiVersion: mesh.example.io/v1, kind: Gateway}
  - object: {apiVersion: mesh.example.io/v1, kind: Rule}
subjects:
  no-wait:
    steps:
      - &crds {sh: "helm template mesh-init --set api=${{ api }} | kubectl apply -f -"}
      - &main {sh: helm template mesh | kubectl apply -f -}
  wait-established:
    steps: [*crds, kubectl wait --for=condition=Established crd --all, *main]
