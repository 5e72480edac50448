version: 1
family: crd-race
title: A chart has a CRD in templates/, beside an object of its kind
source: https://github.com/helm/helm/issues/10030
cause: Helm maps every object of a release before it sends the first.
remedy: "Move the CRD to crds/, or to a chart of its own that is installed first. If a release has it in templates/ already, first release it with `helm.sh/resource-policy: keep`, or the upgrade deletes the CRD and its objects."
fixtures: {chart: charts/crd-template}
faults: [crd-delay: {}]
matrix: [{helm: [3.9.0, 3.19.0, 4.0.0, 4.2.0], kubernetes: 1.34.3}]
steps: [helm install app ./chart --wait]
checks:
  - object: {apiVersion: example.io/v1, kind: Widget, metadata: {name: first}}
