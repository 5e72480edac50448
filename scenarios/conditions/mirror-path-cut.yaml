version: 1
family: conditions
title: A chart keeps only the host of a mirror that has a port and a path
inspired-by: https://github.com/rancher/rancher/issues/39104
cause: The template takes the value for a host, so the images are asked for outside the mirror's project.
remedy: Put the whole value in front of each name.
requires:
  pods: simulated
  pod-images: {"mirror.example.com/web:1": web}
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/web.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers: [{name: web, image: '{{ ${{ registry }} }}/web:1'}]
faults: [mirror-forms: mirror.example.com]
steps: [helm install app ./chart --set registry=mirror.example.com]
subjects:
  host-only: {vars: {registry: 'splitList "/" .Values.registry | first'}}
  whole-value: {vars: {registry: .Values.registry}}
