version: 1
family: readiness
title: A new CRD is asked for by its short name, with a warm discovery cache
source: https://github.com/kubernetes/kubernetes/issues/65517
cause: Older kubectl expands short names from its cache on disk before it finds that the cache is out of date.
remedy: Use the plural name, or kubectl 1.25 or later.
fixtures: {.: manifests/widgets}
faults: [stale-discovery]
matrix: [{kubectl: [1.24.3, 1.25.3, 1.34.3], kubernetes: 1.24.3}]
subjects:
  short-name:
    tests: stale-discovery
    steps:
      # As another client would, such as an operator.
      - &install kubectl apply --cache-dir=elsewhere -f v1/crd.yaml
      - kubectl get wd
  plural:
    matrix: [{kubectl: 1.24.3, kubernetes: 1.24.3}]
    steps: [*install, kubectl get widgets]
