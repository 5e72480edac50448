version: 1
family: recovery
title: A read fails while Helm uninstalls with `--ignore-not-found`
source: https://github.com/helm/helm/pull/32413
cause: Helm takes any error in reading the release to mean that there is none. It removes nothing, and exits 0.
remedy: Leave the flag out, and pass over only the error "not found".
fixtures: {chart: charts/plain}
matrix: [{helm: [3.19.0, 4.2.0]}]
setup: [helm install app ./chart]
faults: [api-error: {verb: list, resource: secrets}]
rerun: true
checks:
  - no-object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
subjects:
  ignore-not-found:
    tests: failed-read
    steps: [helm uninstall app --ignore-not-found]
  plain:
    matrix: [{helm: 4.2.0}]
    steps: [helm uninstall app]
