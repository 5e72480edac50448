version: 1
family: crd-race
title: A release file is applied twice, since the first time fails
source: https://github.com/kubernetes-sigs/kind/issues/762
cause: The first apply makes the CRD. The second works only if the CRD has become Established in between.
remedy: Wait for Established between the two, or keep trying until it works.
vars: {api: v1}
fixtures: {.: manifests/widgets}
faults: [crd-delay: {}]
matrix:
  - {kubectl: kubernetes, kubernetes: 1.15.4, vars.api: v1beta1}
  - {kubectl: kubernetes, kubernetes: [1.24.3, 1.34.3]}
checks:
  - object: {apiVersion: example.io/v1, kind: Widget, metadata: {name: first}}
subjects:
  twice:
    steps:
      - {run: "kubectl apply -f ${{ api }}/release.yaml", allow-failure: true}
      - kubectl apply -f ${{ api }}/release.yaml
  until-it-works:
    steps:
      - {run: "kubectl apply -f ${{ api }}/release.yaml", attempts: 6}
