version: 1
family: conditions
title: A random key is kept only by lookup, so Argo CD makes a new one at each sync
inspired-by: https://github.com/hcengineering/huly-selfhost/issues/321
cause: Argo CD renders with `helm template`, where `lookup` finds nothing.
remedy: Let users give the key, or name a Secret of their own.
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/secret.yaml: |
    {{- $live := lookup "v1" "Secret" .Release.Namespace "signing" }}
    {{- $kept := dig "data" "key" (randAlphaNum 24 | b64enc) $live }}
    apiVersion: v1
    kind: Secret
    metadata: {name: signing}
    data:
      key: {{ ${{ key }} }}
faults: [gitops]
steps: [helm install app ./chart --set signing=only-for-this-test]
subjects:
  lookup-alone: {vars: {key: $kept}}
  value-first: {vars: {key: '.Values.signing | default "" | b64enc | default $kept'}}
