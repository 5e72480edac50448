version: 1
family: conditions
title: A claim copies its volume's name with lookup, so the release cannot be rolled back
inspired-by: https://github.com/grafana/helm-charts/issues/3125
cause: Only the second revision has `volumeName`, so Helm 3's rollback removes it, and a bound claim's spec cannot change.
remedy: Leave `volumeName` to the cluster.
requires: {pods: simulated}
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/claim.yaml: |
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 1Gi}}
      {{- with and ${{ copies }} (lookup "v1" "PersistentVolumeClaim" .Release.Namespace "data") }}
      volumeName: {{ .spec.volumeName }}
      {{- end }}
  chart/templates/web.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
      containers: [{name: web, image: "registry.example.com/web:1"}]
faults: [rollback: {steps: [helm rollback app]}]
steps: [helm upgrade --install app ./chart --wait]
subjects:
  copied: {vars: {copies: "true"}}
  left-out: {vars: {copies: "false"}}
