version: 1
family: conditions
title: One hook ignores the chart's value for the cluster domain
inspired-by: https://github.com/apache/couchdb-helm/issues/116
cause: The hook hard-codes `cluster.local`, so its address does not resolve in a cluster with another domain.
remedy: Build every address from the same value.
cluster: none
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/hook.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: setup, annotations: {helm.sh/hook: post-install}}
    spec:
      restartPolicy: Never
      containers:
        - name: setup
          image: registry.example.com/setup:1
          args: ["http://db.default.svc.${{ suffix }}"]
vars: {domain: cluster.local}
faults: [setting: {domain: cluster.example}]
steps: ["helm template app ./chart --set clusterDomain=${{ domain }}"]
checks:
  - output: {has: "db.default.svc.${{ domain }}"}
subjects:
  hard-coded: {vars: {suffix: cluster.local}}
  from-the-value: {vars: {suffix: "{{ .Values.clusterDomain }}"}}
