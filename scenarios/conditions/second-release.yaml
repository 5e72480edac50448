version: 1
family: conditions
title: A ClusterRole is named after the release alone, so a second namespace fails
inspired-by: https://github.com/cockroachdb/helm-charts/issues/283
cause: A release's name is unique only in its namespace, and Helm does not take over another release's object.
remedy: Put the namespace into the name of each cluster-scoped object.
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/role.yaml: |
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: "${{ name }}"}
    rules: [{apiGroups: [""], resources: [nodes], verbs: [list]}]
faults: [second-release]
steps: [helm install app ./chart]
subjects:
  release: {vars: {name: "{{ .Release.Name }}"}}
  release-and-namespace: {vars: {name: "{{ .Release.Name }}-{{ .Release.Namespace }}"}}
