version: 1
family: conditions
title: A template gives invalid YAML as soon as tolerations are set
inspired-by: https://github.com/kedacore/charts/issues/861
cause: The block prints the list without its key, and no default value reaches that block.
remedy: Print the key, and indent the list with `nindent`.
cluster: none
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
files:
  chart/templates/web.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers: [{name: web, image: "registry.example.com/web:1"}]
      {{- with .Values.tolerations }}
      ${{ block }}
      {{- end }}
vars: {tolerations: "[]"}
faults: [setting: {tolerations: '[{"key": "batch", "operator": "Exists"}]'}]
steps: ["helm template app ./chart --set-json tolerations=${{ tolerations }}"]
subjects:
  without-the-key: {vars: {block: "{{- toYaml . }}"}}
  with-the-key: {vars: {block: "tolerations: {{- toYaml . | nindent 4 }}"}}
