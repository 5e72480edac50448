apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
# The second revision cannot be changed back into the first.
immutable: {{ .Release.IsUpgrade }}
