version: 1
family: conditions
title: The new chart reads a map that the old values lack
inspired-by: https://github.com/argoproj/argo-helm/issues/1114
cause: "`--reuse-values` puts the old chart's defaults in place of the new one's, so the new map is nil."
remedy: Put the map in parentheses, or upgrade with `--reset-then-reuse-values`.
matrix: [{helm: 3.19.0}]
fixtures: {old: charts/plain, chart: charts/plain}
files:
  old/values.yaml: "replicas: 1"
  chart/values.yaml: "{replicas: 1, budget: {enabled: false}}"
  chart/templates/budget.yaml: |
    {{- if ${{ switch }} }}
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec: {maxUnavailable: 1}
    {{- end }}
faults: [reuse-values: [helm install app ./old]]
steps: [helm upgrade --install app ./chart]
subjects:
  plain: {vars: {switch: .Values.budget.enabled}}
  in-parentheses: {vars: {switch: (.Values.budget).enabled}}
