version: 1
family: readiness
title: A namespace is deleted, then made again under the same name
inspired-by: https://github.com/operator-framework/operator-lifecycle-manager/issues/2901
cause: A deleted namespace is Terminating for as long as its finalizers take, and nothing new can be put in it.
remedy: Let `kubectl delete` wait, as it does by default.
faults: [namespace-stuck: {}]
matrix: [{kubectl: 1.34.3, kubernetes: 1.34.3}]
setup: [kubectl create namespace team]
subjects:
  no-wait:
    steps: [kubectl delete namespace team --wait=false, kubectl create namespace team]
  wait:
    tests: wait-deleted
    steps: [kubectl delete namespace team, kubectl create namespace team]
  helm-create-namespace:
    about: Helm takes a Terminating namespace for one that exists.
    tests: terminating-object
    matrix: [{helm: [3.19.0, 4.2.0], kubernetes: 1.34.3}]
    requires: {tools: [kubectl]}
    fixtures: {chart: charts/plain}
    steps:
      - kubectl delete namespace team --wait=false
      - helm install app ./chart --namespace team --create-namespace
    checks: [object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: team}}]
