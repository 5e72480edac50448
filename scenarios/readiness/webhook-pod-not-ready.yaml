version: 1
family: readiness
title: An object is sent before the Pod of its webhook is Ready
inspired-by: https://github.com/cert-manager/cert-manager/issues/3133
cause: A fail-closed webhook refuses every write that it covers until its Service has a ready Pod.
remedy: Wait for the rollout of the webhook's workload.
requires: {pods: simulated}
faults: [webhook-delay: {}]
matrix: [{kubectl: 1.34.3, kubernetes: 1.34.3}]
fixtures: {.: manifests/widgets, operator: manifests/operator}
setup: [kubectl apply -f v1/crd.yaml]
subjects:
  no-wait:
    steps: [kubectl apply -f operator/operator.yaml, kubectl apply -f widget.yaml]
  rollout-status:
    steps:
      - kubectl apply -f operator/operator.yaml
      - kubectl rollout status deployment/hook
      - kubectl apply -f widget.yaml
