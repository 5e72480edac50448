version: 1
family: recovery
title: Helm's last write of its release record is refused
source: https://github.com/helm/helm/issues/13189
cause: >-
  Helm only logs that error. It prints "deployed" and exits 0, while the stored release is still pending-install.
remedy: After Helm has exited, fail unless `helm status` says deployed. Uninstall a release that is left pending-install only if it holds no data yet.
fixtures: {chart: charts/plain}
faults: [api-error: {verb: update, resource: secrets, name: sh.helm.release.v1.*}]
matrix: [{helm: [3.9.0, 3.19.0, 4.2.0]}]
subjects:
  upgrade-install:
    steps: [{run: helm upgrade --install app ./chart, show: "STATUS: .*"}]
    afterwards: [helm upgrade app ./chart]
  exit-status:
    about: Helm may fail, or it may store the release. It must not exit 0 without that.
    tests: failed-write
    refusal: {}
    steps: [helm upgrade --install app ./chart]
    afterwards: [{run: helm status app, show: "STATUS: .*"}]
    checks: [output: {has: "STATUS: deployed"}]
  ask-for-the-status:
    matrix: [{helm: 4.2.0}]
    steps:
      - helm upgrade --install app ./chart
      - sh: "helm status app | grep -q 'STATUS: deployed' || { helm uninstall app; helm install app ./chart; }"
    afterwards: [helm upgrade app ./chart]
