version: 1
title: A download is cut short
cause: Helm does not resume or repeat a download.
remedy: Retry the whole command.
cluster: none
matrix: [{helm: 4.2.0}]
fixtures: {chart: charts/plain}
registry: {charts: [{name: "example.com/plain:1.0.0", from: chart}]}
record: {only: ["* */manifests/1.0.0"]}
faults: [gateway: {times: 1, do: truncate}]
subjects:
  # Helm fetches two blobs at once, so the rest of the error names either of them.
  once: {steps: [{run: "helm pull oci://example.com/plain:1.0.0", show: (unexpected EOF)}]}
  retry: {steps: [sh: "helm pull oci://example.com/plain:1.0.0 || helm pull oci://example.com/plain:1.0.0"]}
