version: 1
family: conditions
title: A hook lacks the pull secret that the other Pods have
inspired-by: https://github.com/rancher/rancher/issues/54477
cause: A hook has a template of its own, and the secret was never added to it.
remedy: Give every Pod template the same `imagePullSecrets`.
requires:
  pods: simulated
  tools: [kubectl]
  pod-images: {"mirror.example.com/migrate:1": job}
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/job.yaml: |
    apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate, annotations: {helm.sh/hook: post-install}}
    spec:
      template:
        spec:
          restartPolicy: Never
          imagePullSecrets: ${{ logins }}
          containers: [{name: migrate, image: "mirror.example.com/migrate:1"}]
setup: [kubectl create secret docker-registry login --docker-server=mirror.example.com --docker-username=me --docker-password=open-sesame]
faults: [pull-secret: mirror.example.com]
steps: [helm install app ./chart]
subjects:
  forgotten: {vars: {logins: "[]"}}
  given: {vars: {logins: "[{name: login}]"}}
