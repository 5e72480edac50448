version: 1
title: A node runs its Pods
matrix: [{cluster: [kind, minikube], kubectl: 1.33.4}]
timeout: 10m
record: {only: [nothing]}
steps:
  - kubectl rollout status --namespace kube-system deployment/coredns
