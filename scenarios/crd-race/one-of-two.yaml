version: 1
family: crd-race
title: An installer waits for one of its two CRDs
inspired-by: https://github.com/kubernetes-sigs/kind/issues/762
cause: Each CRD is Established by itself. That one is served says nothing of the next.
remedy: Wait for every CRD, as `kubectl wait --for=condition=Established -f FILE` does.
fixtures: {.: manifests/widgets}
faults: [crd-delay: {}]
matrix: [{kubectl: kubernetes, kubernetes: [1.24.3, 1.34.3]}]
checks:
  - object: {apiVersion: example.io/v1, kind: Gadget}
subjects:
  wait-for-one:
    steps:
      - kubectl apply -f v1/crd.yaml -f v1/gadget-crd.yaml
      - kubectl wait --for=condition=Established -f v1/crd.yaml
      - kubectl apply -f widget.yaml -f gadget.yaml
  wait-for-both:
    steps:
      - kubectl apply -f v1/crd.yaml -f v1/gadget-crd.yaml
      - kubectl wait --for=condition=Established -f v1/crd.yaml -f v1/gadget-crd.yaml
      - kubectl apply -f widget.yaml -f gadget.yaml
