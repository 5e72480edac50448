version: 1
family: conditions
title: An init container ignores the registry that the chart was given
inspired-by: https://github.com/CloudPirates-io/helm-charts/issues/63
cause: The template writes that one image's name out, so it is pulled from Docker Hub.
remedy: Build every image name with one helper.
requires:
  pods: simulated
  pod-images: {"docker.io/library/busybox:1": job, "mirror.example.com/busybox:1": job, "mirror.example.com/web:1": web}
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/web.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      initContainers: [{name: prepare, image: "${{ prefix }}busybox:1"}]
      containers: [{name: web, image: "{{ .Values.registry }}/web:1"}]
faults: [air-gap: mirror.example.com]
steps: [helm install app ./chart --set registry=mirror.example.com]
subjects:
  written-out: {vars: {prefix: ""}}
  from-the-value: {vars: {prefix: "{{ .Values.registry }}/"}}
