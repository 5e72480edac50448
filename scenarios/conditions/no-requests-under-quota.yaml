version: 1
family: conditions
title: A Deployment has no resource requests, and its namespace has a quota
cause: The Deployment is accepted and its Pods are refused, so Helm exits 0 with nothing running.
remedy: Give every container requests for CPU and memory.
requires:
  pods: simulated
  pod-images: {"registry.example.com/web:1": web}
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/web.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: web, image: "registry.example.com/web:1", resources: ${{ resources }} }]
faults: [quota]
steps: [helm install app ./chart]
subjects:
  none: {vars: {resources: "{}"}}
  given: {vars: {resources: "{requests: {cpu: 10m, memory: 16Mi}}"}}
