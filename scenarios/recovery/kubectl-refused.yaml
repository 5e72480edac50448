version: 1
family: recovery
title: kubectl has one request refused, or is stopped
inspired-by: https://github.com/helm/helm/pull/32413
cause: A client that passes over an error exits 0 with its work undone.
remedy: None is needed. kubectl fails, and the next run succeeds.
files: {settings.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"}
matrix: [{kubectl: 1.34.3}]
rerun: true
subjects:
  apply:
    tests: failed-write
    faults: [api-error: {verb: write}]
    steps: [kubectl apply -f settings.yaml]
    checks: [object: &settings {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}]
  ignore-not-found:
    tests: failed-read
    setup: [kubectl apply -f settings.yaml]
    faults: [api-error: {verb: delete}]
    steps: [kubectl delete -f settings.yaml --ignore-not-found]
    checks: [no-object: *settings]
  sigterm:
    tests: after-sigterm
    faults: [interrupt: {resource: configmaps, do: sigterm}]
    steps: [kubectl apply -f settings.yaml]
    checks: [object: *settings]
