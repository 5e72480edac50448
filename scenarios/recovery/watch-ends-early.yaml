version: 1
family: recovery
title: A watch closes during a wait
source: https://github.com/helm/helm/issues/2918
cause: A server may end a watch at any time. A client that does not watch again misses what it was waiting for.
remedy: Use a wait that watches again, such as `kubectl wait`. Helm's wait for a hook does so.
faults: [watch-cut: {}]
matrix: [{kubectl: 1.34.3}]
subjects:
  get-watch:
    steps:
      - &label {run: kubectl label namespace default state=done, when: "watch namespaces*"}
      - sh: "{ kubectl get namespace default --watch --show-labels & } | grep -q done"
  wait:
    steps:
      - *label
      - kubectl wait namespace/default --for=jsonpath={.metadata.labels.state}=done
