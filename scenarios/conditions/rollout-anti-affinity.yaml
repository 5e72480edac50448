version: 1
family: conditions
title: Anti-affinity blocks a rollout on a cluster of one node
inspired-by: https://github.com/DataDog/helm-charts/issues/517
cause: The new Pod must start before the old one goes, and it may not share a node with that one.
remedy: "Make the rule preferred. Or let the old Pod go first, with `maxSurge: 0`, which takes a single replica down during a rollout."
requires: {pods: simulated, nodes: 1}
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/web.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      strategy: {rollingUpdate: ${{ update }} }
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
          containers: [{name: web, image: "registry.example.com/web:{{ .Values.tag }}"}]
faults: [action: [helm install app ./chart --set tag=1 --wait]]
steps: [helm upgrade --install app ./chart --set tag=2 --wait --timeout 25s]
subjects:
  surge: {vars: {update: "{maxSurge: 1, maxUnavailable: 0}"}}
  old-pod-first: {vars: {update: "{maxSurge: 0, maxUnavailable: 1}"}}
