version: 1
family: conditions
title: A hook breaks the Pod Security level `restricted`
inspired-by: https://github.com/kubeflow/spark-operator/issues/3070
cause: The Job is accepted and its Pod is refused, so Helm waits for a hook that never starts.
remedy: Give the hook the security context that the other Pods have.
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
          securityContext: ${{ context }}
          containers:
            - name: migrate
              image: registry.example.com/migrate:1
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
faults: [pod-security]
steps: [helm install app ./chart]
subjects:
  forgotten: {vars: {context: "{}"}}
  given: {vars: {context: "{runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}"}}
