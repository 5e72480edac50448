version: 1
family: recovery
title: A watch closes during a wait
inspired-by: https://github.com/helm/helm/issues/2918
cause: A server may end a watch at any time. A client that does not watch again misses what it was waiting for.
remedy: Use a wait that watches again, such as `kubectl wait`.
faults: [watch-cut: {}]
matrix: [{kubectl: 1.34.3}]
subjects:
  get-watch:
    steps:
      - &label {run: kubectl label namespace default state=done, when: "watch namespaces*"}
      - sh: "{ kubectl get namespace default --watch --show-labels & } | grep -q done"
  wait:
    tests: watch-again
    steps:
      - *label
      - kubectl wait namespace/default --for=jsonpath={.metadata.labels.state}=done
