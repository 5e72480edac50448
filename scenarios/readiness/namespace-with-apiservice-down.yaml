version: 1
family: readiness
title: A namespace is deleted while an APIService is down
inspired-by: https://github.com/operator-framework/operator-lifecycle-manager/issues/2901
cause: The controller cannot tell that a namespace is empty while one group can't be listed, so it stays Terminating.
remedy: Fix the APIService's backend. If that is being uninstalled, delete the APIService before it.
requires: {controllers: true}
faults: [apiservice-down: {}]
matrix: [{kubectl: kubernetes, kubernetes: [1.24.3, 1.34.3]}]
setup: [kubectl create namespace team]
subjects:
  delete:
    steps:
      - kubectl delete namespace team --wait=false
      - &stuck
        run: kubectl get namespace team --ignore-not-found -o 'jsonpath={.status.conditions[?(@.status=="True")].type}'
        show: .+
    checks: &gone
      - output: {lacks: Namespace}
  apiservice-first:
    steps:
      - kubectl delete apiservice v1beta1.metrics.k8s.io --ignore-not-found
      - kubectl delete namespace team
      - *stuck
    checks: *gone
