version: 1
family: readiness
title: A webhook refuses connections though its rollout is done
inspired-by: https://github.com/cert-manager/cert-manager/issues/2736
cause: A Ready Pod does not prove that the API server can reach it yet.
remedy: Probe with a server-side dry run until it passes.
requires: {pods: simulated}
faults: [webhook-lag: {}]
matrix: [{kubectl: 1.34.3, kubernetes: 1.34.3}]
fixtures: {.: manifests/widgets, operator: manifests/operator}
setup: [kubectl apply -f v1/crd.yaml]
subjects:
  rollout-status:
    steps:
      - kubectl apply -f operator/operator.yaml
      - kubectl rollout status deployment/hook
      - kubectl apply -f widget.yaml
  dry-run-probe:
    steps:
      - kubectl apply -f operator/operator.yaml
      - kubectl rollout status deployment/hook
      - {run: kubectl apply -f widget.yaml --dry-run=server, attempts: 6}
      - kubectl apply -f widget.yaml
