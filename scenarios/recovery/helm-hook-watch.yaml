version: 1
family: recovery
title: Helm's watch of a hook closes before the hook has finished
source: https://github.com/helm/helm/issues/2918
cause: A server may end a watch at any time. Helm 2 took that for a time-out.
remedy: None is needed, since Helm 3 and 4 watch again.
tests: watch-again
requires:
  pods: simulated
  pod-images: {"registry.example.com/migrate:1": job}
fixtures: {chart: charts/plain}
files:
  chart/templates/job.yaml: |
    apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate, annotations: {helm.sh/hook: pre-install}}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: migrate, image: "registry.example.com/migrate:1"}]
matrix: [{helm: [3.19.0, 4.2.0]}]
# The delay keeps the hook from finishing before Helm watches it.
faults: [controller-delay: {}, watch-cut: {resource: jobs}]
steps: [helm install app ./chart]
checks: [object: {apiVersion: batch/v1, kind: Job, status: {succeeded: 1}}]
