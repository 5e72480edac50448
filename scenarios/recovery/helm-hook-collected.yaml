version: 1
family: recovery
title: A hook Job is collected before Helm has seen it finish
source: https://github.com/helm/helm/pull/32586
cause: >-
  With `ttlSecondsAfterFinished: 0` a Job goes as soon as it ends. Helm 3 takes that for the end of the hook.
  Helm 4 waits for the missing Job until its time runs out.
remedy: Give the Job a `ttlSecondsAfterFinished` of a minute or more.
tests: collected-hook
requires:
  tools: [kubectl]
  pods: simulated
  pod-images: {"registry.example.com/migrate:1": job}
fixtures: {chart: charts/plain}
files:
  chart/templates/job.yaml: |
    apiVersion: batch/v1
    kind: Job
    metadata:
      name: migrate
      annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-failed}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: migrate, image: "registry.example.com/migrate:1"}]
matrix: [{helm: [3.19.0, 4.2.0]}]
# The real collector wins this race only by chance, so a step deletes the Job while it is held back.
faults:
  - controller-delay: {release: {watch: 1m}}
  - action: [{run: kubectl delete job migrate --wait=false, when: "watch jobs*"}]
record: {only: [nothing]}
steps: [helm install app ./chart --timeout 25s]
checks: [object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}]
