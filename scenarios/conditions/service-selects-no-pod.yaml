version: 1
family: conditions
title: A Service selects a label that the Pods do not have
inspired-by: https://github.com/restatedev/restate/issues/3905
cause: The Pods' labels were renamed and the Service's selector was not.
remedy: Build the selector and the Pods' labels from one helper.
requires: {pods: simulated}
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/server.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: server}
    spec:
      selector: {matchLabels: {app.kubernetes.io/name: server}}
      template:
        metadata: {labels: {app.kubernetes.io/name: server}}
        spec:
          containers: [{name: server, image: "example.com/server:1"}]
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: server}
    spec:
      selector:
        ${{ label }}: server
      ports: [{port: 9070}]
faults: [rule: service-selects-no-pod]
steps: [helm install app ./chart]
subjects:
  old-label: {vars: {label: app}}
  same-label: {vars: {label: app.kubernetes.io/name}}
