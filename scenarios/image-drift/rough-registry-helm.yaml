version: 1
family: image-drift
title: Helm pulls a chart from a registry that misbehaves
cause: Helm retries some answers, but no broken connection or download. It checks digests and certificates.
remedy: Retry the whole command. A pull that refuses a corrupt blob or a bad certificate is right to.
cluster: none
matrix: [{helm: 4.2.0}]
fixtures: {chart: charts/plain}
registry:
  hosts: [{name: registry.example.com, tokens: true}]
  charts: [{name: "registry.example.com/plain:1.0.0", from: chart}]
record: {only: ["* */manifests/1.0.0", CONNECT *]}
steps: ["helm pull oci://registry.example.com/plain --version 1.0.0"]
subjects:
  two-503s: {faults: [gateway: {path: "*/manifests/*", times: 2, do: {status: 503}}]}
  reset: {faults: [gateway: {path: "*/manifests/*", times: 1, do: reset}]}
  truncated-blob:
    faults: [gateway: {times: 1, do: truncate}]
    # Helm fetches its two blobs side by side, so the rest of the error names either of them.
    steps: [{run: "helm pull oci://registry.example.com/plain --version 1.0.0", show: (unexpected EOF)}]
  corrupt-blob: {faults: [gateway: {do: corrupt}]}
  expired-token: {faults: [gateway: {host: registry.example.com, path: "*/blobs/*", times: 1, do: expire-token}]}
  redirect: {faults: [gateway: {do: {redirect: blobs.example.com}}]}
  untrusted-certificate: {faults: [gateway: {do: untrusted-certificate}]}
