version: 1
family: readiness
title: An object is sent before its fail-closed webhook serves
inspired-by: https://github.com/cert-manager/cert-manager/issues/3133
cause: A webhook is in force once its configuration is stored, but its server starts later.
remedy: Probe with a server-side dry run until it passes, or retry the object.
faults: [webhook-delay: {}]
matrix: [{kubectl: 1.34.3, kubernetes: 1.34.3}]
vars: {policy: Fail}
files:
  webhook.yaml: |
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: guard}
    webhooks:
      - name: guard.example.io
        clientConfig: {url: "${{ webhook-url }}", caBundle: "${{ ca-bundle }}"}
        rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
        namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}
        failurePolicy: ${{ policy }}
        sideEffects: None
        admissionReviewVersions: [v1]
checks:
  - object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
subjects:
  no-wait:
    tests: retry-webhook
    matrix: [{kubectl: kubernetes, kubernetes: [1.24.3, 1.34.3]}]
    steps: [kubectl apply -f webhook.yaml, kubectl create configmap settings]
  dry-run-probe:
    steps:
      - kubectl apply -f webhook.yaml
      - {run: kubectl create configmap probe --dry-run=server, attempts: 6}
      - kubectl create configmap settings
  fail-open:
    about: A webhook that may be skipped blocks nothing, so there is nothing to hold.
    vars: {policy: Ignore}
    steps: [kubectl apply -f webhook.yaml, kubectl create configmap settings]
  helm-install:
    about: Helm does not retry, even with `--wait`.
    tests: retry-webhook
    matrix: [{helm: [3.19.0, 4.2.0], kubernetes: 1.34.3}]
    requires: {tools: [kubectl]}
    fixtures: {chart: charts/plain}
    steps: [kubectl apply -f webhook.yaml, helm install app ./chart --wait]
