version: 1
family: recovery
title: etcd's leader changes during one of Helm's requests
source: https://github.com/helm/helm/pull/11426
cause: Helm sends the request again, but the first try has used up its body. A read is saved by that, and a write is not.
remedy: Run `helm upgrade --install` again.
fixtures: {chart: charts/plain}
matrix: [{helm: [3.9.0, 3.19.0, 4.2.0]}]
steps: [helm upgrade --install app ./chart]
subjects:
  read:
    faults: [api-error: {verb: get, resource: configmaps, do: leader-changed}]
  write:
    matrix: [{helm: [3.9.0, 3.19.0]}]
    faults: [api-error: {verb: create, resource: configmaps, do: leader-changed}]
  server-side-write:
    matrix: [{helm: 4.2.0}]
    faults: [api-error: {verb: patch, resource: configmaps, do: leader-changed}]
