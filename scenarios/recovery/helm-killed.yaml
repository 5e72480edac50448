version: 1
family: recovery
title: Helm is stopped in the middle of an install
source: https://github.com/helm/helm/issues/10599
cause: The record of the release says pending-install, and every later Helm takes that for an operation that is under way.
remedy: Stop Helm with SIGTERM. Uninstall a release that is left pending-install only if no Helm is at work on it and it holds no data yet.
fixtures: {chart: charts/plain}
matrix: [{helm: [3.19.0, 4.2.0]}]
faults: [interrupt: {resource: configmaps}]
steps: [helm upgrade --install app ./chart]
rerun: true
subjects:
  sigkill: {tests: after-sigkill}
  sigterm:
    tests: after-sigterm
    faults: [interrupt: {resource: configmaps, do: sigterm}]
  uninstall-if-pending:
    matrix: [{helm: 4.2.0}]
    steps:
      - sh: if helm status app 2>/dev/null | grep -q pending-install; then helm uninstall app; fi
      - helm upgrade --install app ./chart
