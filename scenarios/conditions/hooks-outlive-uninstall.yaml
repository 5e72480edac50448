version: 1
family: conditions
title: A hook's objects outlive the uninstall
inspired-by: https://github.com/bitwarden/helm-charts/issues/418
cause: Helm does not count hooks as a part of the release, so it removes one only if a policy says so.
remedy: Give the delete policy `hook-succeeded` to each hook that nothing needs afterwards, and make the others ordinary objects.
requires: {pods: simulated}
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/job.yaml: |
    apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate, annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: "${{ policy }}"}}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: migrate, image: "registry.example.com/migrate:1"}]
faults: [uninstall: [helm uninstall app --wait]]
steps: [helm install app ./chart]
subjects:
  default-policy: {vars: {policy: before-hook-creation}}
  deleted-on-success: {vars: {policy: "before-hook-creation,hook-succeeded"}}
