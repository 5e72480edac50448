version: 1
family: conditions
title: The values for OpenShift leave the default runAsUser in place
inspired-by: https://github.com/kubestellar/console/issues/20824
cause: Helm merges maps, so the default user id stays, and it is outside the namespace's range.
remedy: Set `runAsUser` to `null` in those values.
requires:
  pods: simulated
  pod-images: {"registry.example.com/web:1": web}
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/values.yaml: "security: {runAsUser: 1001}"
  openshift.yaml: "security: ${{ security }}"
  chart/templates/web.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      securityContext: {{ toJson .Values.security }}
      containers: [{name: web, image: "registry.example.com/web:1"}]
faults: [openshift]
steps: [helm install app ./chart -f openshift.yaml]
subjects:
  left-out: {vars: {security: "{runAsNonRoot: true}"}}
  set-to-null: {vars: {security: "{runAsNonRoot: true, runAsUser: null}"}}
