version: 1
family: readiness
title: Pods are waited for by label before any exists
source: https://github.com/kubernetes/kubernetes/issues/87352
cause: "`kubectl wait` fails at once if nothing fits its selector, and a controller makes the Pods later."
remedy: Wait for the workload's rollout first.
requires:
  pods: simulated
  pod-images: {"registry.example.io/hook:1": web}
faults: [controller-delay: {}]
matrix: [{kubectl: 1.34.3, kubernetes: 1.34.3}]
fixtures: {.: manifests/operator}
subjects:
  by-label:
    tests: wait-no-match
    steps: [kubectl apply -f operator.yaml, kubectl wait pod -l app=hook --for=condition=Ready]
  rollout-status:
    steps:
      - kubectl apply -f operator.yaml
      - kubectl rollout status deployment/hook
      - kubectl wait pod -l app=hook --for=condition=Ready
