version: 1
family: recovery
title: Two objects are charged to one ResourceQuota at once
source: https://github.com/helm/helm/issues/31783
cause: Helm 3.19 repeats a create that gets this 409. Helm 4.2.0 applies on the server, and does not repeat that.
remedy: Give Helm 4 the flag `--server-side=false`, or run it again.
fixtures: {chart: charts/plain}
steps: [helm upgrade --install app ./chart]
faults: [api-error: {verb: write, resource: configmaps, do: quota-conflict}]
subjects:
  default-flags:
    tests: retry-quota
    matrix: [{helm: [3.9.0, 3.19.0, 4.2.0]}]
  client-side:
    matrix: [{helm: 4.2.0}]
    steps: [helm upgrade --install app ./chart --server-side=false]
