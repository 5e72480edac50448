version: 1
family: conditions
title: A new CRD drops the version that the old one stored
inspired-by: https://github.com/rancher/k3k/issues/576
cause: Objects may still be stored in the old version, so the server refuses a CRD without it.
remedy: "Keep the old version with `storage: false`, until its objects are migrated and `status.storedVersions` no longer lists it."
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/crd.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: kites.example.io}
    spec:
      group: example.io
      scope: Namespaced
      names: {kind: Kite, plural: kites}
      versions:
        {{- range $index, $name := .Values.versions }}
        - {name: {{ $name }}, served: true, storage: {{ eq $index 0 }}, schema: {openAPIV3Schema: {type: object} } }
        {{- end }}
faults: [action: ["helm install app ./chart --set versions={v1alpha1}"]]
steps: ["helm upgrade --install app ./chart --set versions=${{ versions }}"]
subjects:
  dropped: {vars: {versions: "{v1beta1}"}}
  kept: {vars: {versions: "{v1beta1,v1alpha1}"}}
