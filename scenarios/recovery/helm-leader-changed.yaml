version: 1
family: recovery
title: etcd's leader changes during one of Helm's requests
inspired-by: https://github.com/helm/helm/pull/11426
cause: Helm sends the request again, but the first try has used up its body. A read is saved by that, and a write is not.
remedy: Run `helm upgrade --install` again.
fixtures: {chart: charts/plain}
matrix: [{helm: [3.9.0, 3.19.0, 4.2.0]}]
steps: [helm upgrade --install app ./chart]
subjects:
  read:
    tests: retry-leader-read
    faults: [api-error: {verb: get, resource: configmaps, do: leader-changed}]
  write:
    tests: retry-leader-write
    faults: [api-error: {verb: write, resource: configmaps, do: leader-changed}]
