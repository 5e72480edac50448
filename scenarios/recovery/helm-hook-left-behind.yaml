version: 1
family: recovery
title: An upgrade fails while its hook's Job exists
source: https://github.com/helm/helm/issues/8101
cause: A hook with only the policy hook-succeeded is not removed after a failure, and the next upgrade finds it in the way.
remedy: Add before-hook-creation to the hook's delete policy, unless the hook holds data.
requires: {pods: simulated}
fixtures: {chart: charts/plain}
files:
  chart/templates/job.yaml: |
    apiVersion: batch/v1
    kind: Job
    metadata:
      name: migrate
      annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: "${{ policy }}"}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: migrate, image: "registry.example.com/migrate:1"}]
matrix: [{helm: 3.19.0, kubernetes: 1.34.3}]
setup: [helm install app ./chart]
faults: [api-lost-answer: {verb: create, resource: jobs}]
steps: [helm upgrade app ./chart]
rerun: true
subjects:
  hook-succeeded:
    vars: {policy: hook-succeeded}
  before-hook-creation:
    vars: {policy: "before-hook-creation,hook-succeeded"}
