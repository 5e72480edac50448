version: 1
family: readiness
title: A CRD is Established, and discovery does not list it yet
inspired-by: https://github.com/kudobuilder/kuttl/issues/508
cause: One controller establishes a CRD, and another adds it to discovery afterwards.
remedy: Retry the first use of the kind.
faults: [discovery-lag: {}]
matrix: [{kubectl: 1.34.3, kubernetes: 1.34.3}]
fixtures: {.: manifests/widgets}
subjects:
  wait-established:
    tests: late-discovery
    steps:
      - kubectl apply -f v1/crd.yaml
      - kubectl wait --for=condition=Established -f v1/crd.yaml
      - kubectl apply -f widget.yaml
  retry:
    steps: [kubectl apply -f v1/crd.yaml, {run: kubectl apply -f widget.yaml, attempts: 6}]
