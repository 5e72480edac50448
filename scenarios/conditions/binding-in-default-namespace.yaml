version: 1
family: conditions
title: A binding names its ServiceAccount in `default`, whatever the release's namespace
inspired-by: https://github.com/jthomperoo/custom-pod-autoscaler-operator/issues/64
cause: The server does not check that a binding's subject exists, so the install succeeds and the operator has no rights.
remedy: Give the subject the release's namespace.
requires: {pods: simulated}
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/operator.yaml: |
    {apiVersion: v1, kind: ServiceAccount, metadata: {name: operator}}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: operator}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
    subjects: [{kind: ServiceAccount, name: operator, namespace: "${{ namespace }}"}]
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: operator}
    spec:
      selector: {matchLabels: {app: operator}}
      template:
        metadata: {labels: {app: operator}}
        spec:
          serviceAccountName: operator
          containers: [{name: operator, image: "example.com/operator:1"}]
faults: [rule: broken-binding]
steps: [helm install app ./chart --namespace operators --create-namespace]
subjects:
  written-out: {vars: {namespace: default}}
  from-the-release: {vars: {namespace: "{{ .Release.Namespace }}"}}
