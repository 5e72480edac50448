version: 1
family: recovery
title: A delete is refused while Helm upgrades a release
source: https://github.com/helm/helm/issues/11375
cause: Helm 3 only logs that it could not remove an object that the new chart lacks, and exits 0. Helm 4 fails.
remedy: Use Helm 4, or check afterwards that the object has gone.
tests: failed-write
fixtures: {old: charts/plain}
files: {new/Chart.yaml: "{apiVersion: v2, name: plain, version: 2.0.0}"}
matrix: [{helm: [3.19.0, 4.2.0]}]
setup: [helm install app ./old]
faults: [api-error: {verb: delete, resource: configmaps}]
steps: [helm upgrade app ./new]
rerun: true
checks:
  - no-object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
