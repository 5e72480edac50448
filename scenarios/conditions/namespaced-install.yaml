version: 1
family: conditions
title: A chart that is told to stay in its namespace still creates a ClusterRole
inspired-by: https://github.com/kubernetes-sigs/external-dns/issues/5832
cause: The admin of a namespace may neither read nor create a ClusterRole.
remedy: Put every cluster-scoped object behind the value that asks for a namespaced install.
requires:
  pods: simulated
  pod-images: {}
matrix: [{helm: 3.19.0, kubectl: 1.34.3}]
fixtures: {chart: charts/plain}
files:
  chart/templates/role.yaml: |
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ${{ kind }}
    metadata: {name: viewer}
    rules: [{apiGroups: [""], resources: [services], verbs: [list]}]
setup: [kubectl create namespace shop]
faults: [namespace-admin: shop]
steps: [helm install app ./chart --namespace shop --set namespaced=true]
subjects:
  ignores-the-value: {vars: {kind: ClusterRole}}
  follows-the-value: {vars: {kind: '{{ ternary "Role" "ClusterRole" .Values.namespaced }}'}}
