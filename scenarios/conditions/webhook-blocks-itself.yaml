version: 1
family: conditions
title: A webhook for Pods blocks its own Pods from coming back
inspired-by: https://github.com/IBM/portieris/issues/112
cause: The webhook fails closed, and it covers the namespace in which its own server runs.
remedy: Exempt that namespace with a `namespaceSelector`.
requires: {pods: simulated}
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/guard.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: guard}
    spec:
      selector: {matchLabels: {app: guard}}
      template:
        metadata: {labels: {app: guard}}
        spec: {containers: [{name: guard, image: "registry.example.com/guard:1"}]}
    ---
    {apiVersion: v1, kind: Service, metadata: {name: guard}, spec: {selector: {app: guard}, ports: [port: 443]}}
    ---
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: guard, annotations: {helm.sh/hook: post-install}}
    webhooks:
      - name: guard.example.io
        clientConfig: {service: {name: guard, namespace: guard}}
        rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
        namespaceSelector:
          matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: ${{ exempt }} }]
        sideEffects: None
        admissionReviewVersions: [v1]
faults: [pods-lost]
steps: [helm install app ./chart --namespace guard --create-namespace --wait]
subjects:
  covers-itself: {vars: {exempt: "[kube-system]"}}
  exempts-itself: {vars: {exempt: "[kube-system, guard]"}}
