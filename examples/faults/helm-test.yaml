version: 1
title: A chart's test needs a program that its image lacks
cause: Only a real container shows what an image has.
remedy: Read the log of the test's Pod, and fix the test or what it tests.
cluster: kind
matrix: [{helm: 4.2.0}]
registry: {images: [{name: "registry.example.com/web:1", built: web}]}
fixtures: {chart: charts/plain}
files:
  chart/templates/test.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: smoke, annotations: {helm.sh/hook: test}}
    spec:
      restartPolicy: Never
      containers: [{name: smoke, image: "registry.example.com/web:1", command: [which, ${{ program }}]}]
record: {only: [create pods/*]}
faults: [helm-test: [{run: helm test app, show: "Phase:.*"}]]
steps: [helm install app ./chart]
subjects:
  curl: {vars: {program: curl}}
  wget: {vars: {program: wget}}
