version: 1
family: conditions
title: A container reads a key that the chart's own Secret lacks
inspired-by: https://github.com/vsys-host/shkeeper.io/issues/44
cause: The server accepts both objects, and only the kubelet finds that the key is missing, so Helm waits.
remedy: Have each component read a key that the Secret has.
requires:
  pods: simulated
  pod-images: {"registry.example.com/web:1": web}
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/login.yaml: |
    apiVersion: v1
    kind: Secret
    metadata: {name: login}
    stringData: {user: reader}
  chart/templates/worker.yaml: |
    {{- if .Values.worker }}
    apiVersion: v1
    kind: Pod
    metadata: {name: worker}
    spec:
      containers:
        - name: worker
          image: registry.example.com/web:1
          env: [{name: LOGIN, valueFrom: {secretKeyRef: {name: login, key: ${{ field }} } } }]
    {{- end }}
vars: {worker: "false"}
faults: [setting: {worker: "true"}]
steps: ["helm install app ./chart --set worker=${{ worker }} --wait --timeout 25s"]
subjects:
  wrong-key: {vars: {field: username}}
  right-key: {vars: {field: user}}
