version: 1
family: image-drift
title: Helm pulls a chart from a registry that misbehaves
cause: Helm retries some answers, but no broken connection or download. It checks digests and certificates.
remedy: Retry the whole command.
cluster: none
matrix: [{helm: [3.19.0, 4.2.0]}]
fixtures: {chart: charts/plain}
registry:
  hosts: [{name: registry.example.com, tokens: true}]
  charts: [{name: "registry.example.com/plain:1.0.0", from: chart}]
record: {only: ["* */manifests/1.0.0", CONNECT *]}
steps: ["helm pull oci://registry.example.com/plain --version 1.0.0"]
subjects:
  two-503s:
    tests: retry-unavailable
    faults: [gateway: {path: "*/manifests/*", times: 2, do: {status: 503}}]
  reset:
    tests: retry-reset
    faults: [gateway: {path: "*/manifests/*", times: 1, do: reset}]
  truncated-blob:
    tests: retry-cut-short
    faults: [gateway: {times: 1, do: truncate}]
    # Helm fetches its two blobs side by side, so the rest of the error names either of them.
    steps: [{run: "helm pull oci://registry.example.com/plain --version 1.0.0", show: (unexpected EOF)}]
  corrupt-blob:
    tests: corrupt-blob
    refusal: {required: true}
    faults: [gateway: {do: corrupt}]
  expired-token:
    tests: renew-token
    faults: [gateway: {host: registry.example.com, path: "*/blobs/*", times: 1, do: expire-token}]
  redirect:
    tests: follow-redirect
    faults: [gateway: {do: {redirect: blobs.example.com}}]
  untrusted-certificate:
    tests: untrusted-certificate
    refusal: {required: true}
    faults: [gateway: {do: untrusted-certificate}]
