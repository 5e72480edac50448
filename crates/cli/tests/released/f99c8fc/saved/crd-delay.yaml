version: 1
family: check
title: ./install.sh under crd-delay
cause: only widgets.example.io needs to be late
remedy: 'After the CRDs, add: kubectl wait --for=condition=Established -f CRDS'
cluster: control-plane
matrix:
- kubectl:
  - 1.34.3
  kubernetes:
  - 1.34.3
fixtures:
  .: crd-delay
faults:
- crd-delay: {}
steps:
- ./install.sh
checks:
- leaves:
    customresourcedefinitions.apiextensions.k8s.io: 1
    widgets.example.io: 1
timeout: 2m
