version: 1
family: readiness
title: A chart is installed again while its CRD is being deleted
source: https://github.com/matrixorigin/matrixone/issues/9285
cause: Helm adopts the CRD that is on its way out, and reports success.
remedy: Add `--wait` to `helm uninstall`.
requires:
  tools: [kubectl]
  pods: simulated
  pod-images: {}
faults: [deletion-delay: {}]
matrix: [{helm: [3.19.0, 4.2.0], kubernetes: 1.34.3}]
fixtures: {.: manifests/widgets, chart/templates: manifests/widgets/v1}
files:
  chart/Chart.yaml: "{apiVersion: v2, name: kinds, version: 1.0.0}"
  chart/.helmignore: |
    templates/gadget-crd.yaml
    templates/kustomization.yaml
    templates/release.yaml
setup: [helm install kinds ./chart]
afterwards: [kubectl apply -f widget.yaml]
subjects:
  no-wait:
    tests: terminating-object
    steps: [helm uninstall kinds, helm install kinds ./chart]
  wait:
    tests: wait-deleted
    steps: [helm uninstall kinds --wait, helm install kinds ./chart]
