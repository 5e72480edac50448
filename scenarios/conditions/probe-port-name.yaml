version: 1
family: conditions
title: A probe names a port that its container declares only while a proxy is off
inspired-by: https://github.com/prometheus-community/helm-charts/issues/5856
cause: The server does not resolve a probe's port, so the Pod is created and is never Ready.
remedy: Declare the port under every setting, or give the probe its number.
requires:
  pods: simulated
  pod-images: {"registry.example.com/web:1": web}
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/web.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers:
        - name: web
          image: registry.example.com/web:1
          readinessProbe: {tcpSocket: {port: ${{ port }} } }
          {{- if not .Values.proxy }}
          ports: [{name: http, containerPort: 80}]
          {{- end }}
vars: {proxy: "false"}
faults: [setting: {proxy: "true"}]
steps: ["helm install app ./chart --set proxy=${{ proxy }} --wait --timeout 25s"]
subjects:
  by-name: {vars: {port: http}}
  by-number: {vars: {port: "80"}}
