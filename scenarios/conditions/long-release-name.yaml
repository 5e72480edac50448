version: 1
family: conditions
title: A suffix is added after the name is cut, so a long release name gives an invalid Service
inspired-by: https://github.com/helm/charts/issues/6699
cause: Helm allows 53 characters for a release, and a Service's name may have 63 with its suffix.
remedy: Cut the base name so that the suffix still fits.
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/service.yaml: |
    apiVersion: v1
    kind: Service
    metadata:
      name: {{ .Release.Name | trunc ${{ length }} }}-search-client
    spec: {clusterIP: None}
faults: [long-name]
steps: [helm install app ./chart]
subjects:
  cut-at-63: {vars: {length: "63"}}
  room-for-the-suffix: {vars: {length: "49"}}
