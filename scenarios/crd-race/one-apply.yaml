version: 1
family: crd-race
title: A CRD and its object are in one apply
source: https://github.com/kubernetes/kubectl/issues/1179
cause: kubectl runs discovery once, before it has sent the CRD, and does not look again. No timing can save it.
remedy: Apply the CRDs by themselves, wait until they are Established, then apply the rest.
vars: {api: v1}
fixtures: {.: manifests/widgets}
faults: [crd-delay: {}]
matrix:
  - {kubectl: kubernetes, kubernetes: 1.15.4, vars.api: v1beta1}
  - {kubectl: kubernetes, kubernetes: [1.24.3, 1.34.3]}
checks:
  - object: {apiVersion: example.io/v1, kind: Widget, metadata: {name: first}}
subjects:
  apply:
    tests: crd-with-object
    steps: ["kubectl apply -f ${{ api }}/release.yaml"]
  apply-k:
    steps: ["kubectl apply -k ${{ api }}"]
  server-side:
    about: Server-side apply is off by default on 1.15.
    matrix: [{kubectl: kubernetes, kubernetes: [1.24.3, 1.34.3]}]
    steps: [kubectl apply --server-side -f v1/release.yaml]
  kustomize-build:
    about: kustomize puts CRDs first, which does not help.
    matrix: [{kustomize: [5.4.3, 5.8.1], kubectl: 1.34.3}]
    steps: [sh: kustomize build v1 | kubectl apply -f -]
