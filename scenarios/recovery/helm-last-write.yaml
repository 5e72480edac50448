version: 1
family: recovery
title: Helm's last write of its release record is refused
source: https://github.com/helm/helm/issues/13189
cause: >-
  Helm only logs that error. It prints "deployed" and exits 0, while the stored release is still pending-install.
remedy: After Helm has exited, ask `helm status`. Uninstall a release that is pending-install, and install it again.
fixtures: {chart: charts/plain}
faults: [api-error: {verb: update, resource: secrets, name: sh.helm.release.v1.*}]
matrix: [{helm: [3.9.0, 3.19.0, 4.2.0]}]
afterwards: [helm upgrade app ./chart]
subjects:
  upgrade-install:
    steps: [{run: helm upgrade --install app ./chart, show: "STATUS: .*"}]
  ask-for-the-status:
    matrix: [{helm: 4.2.0}]
    steps:
      - helm upgrade --install app ./chart
      - sh: "helm status app | grep -q 'STATUS: deployed' || { helm uninstall app; helm install app ./chart; }"
