version: 1
title: A registry resets a connection
cause: Helm does not retry a broken connection.
remedy: Retry the whole command.
cluster: none
matrix: [{helm: 4.2.0}]
fixtures: {chart: charts/plain}
registry: {charts: [{name: "example.com/plain:1.0.0", from: chart}]}
record: {only: ["* */manifests/1.0.0"]}
faults: [gateway: {path: "*/manifests/*", times: 1, do: reset}]
subjects:
  once: {steps: ["helm pull oci://example.com/plain:1.0.0"]}
  retry: {steps: [sh: "helm pull oci://example.com/plain:1.0.0 || helm pull oci://example.com/plain:1.0.0"]}
