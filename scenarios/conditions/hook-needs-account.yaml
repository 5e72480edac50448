version: 1
family: conditions
title: A pre-install Job needs the chart's own ServiceAccount
inspired-by: https://github.com/flipt-io/helm-charts/issues/204
cause: Hooks run before the rest of the chart is made, so the Pod is refused and Helm waits.
remedy: Make the account a hook too, with a lower weight.
requires:
  pods: simulated
  pod-images: {"registry.example.com/migrate:1": job}
matrix: [{helm: 3.19.0}]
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
          serviceAccountName: ${{ account }}
          containers: [{name: migrate, image: "registry.example.com/migrate:1"}]
  chart/templates/account.yaml: |
    apiVersion: v1
    kind: ServiceAccount
    metadata: {name: app, annotations: ${{ annotations }} }
vars: {account: default}
faults: [setting: {account: app}]
steps: [helm install app ./chart --timeout 25s]
subjects:
  plain-account: {vars: {annotations: "{}"}}
  hook-account: {vars: {annotations: "{helm.sh/hook: pre-install, helm.sh/hook-weight: '-1'}"}}
