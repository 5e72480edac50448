version: 1
family: image-drift
title: A registry answers 429 once
source: https://github.com/google/go-containerregistry/issues/2111
cause: Until 0.21.6, go-containerregistry retried server errors but not a rate limit.
remedy: Upgrade crane, or retry the command.
tests: retry-throttled
cluster: none
fixtures: {chart: charts/plain}
registry:
  images: ["registry.example.com/app:1"]
  charts: [{name: "registry.example.com/plain:1.0.0", from: chart}]
faults: [gateway: {path: "*/manifests/*", times: 1, do: {status: 429}, retry-after: 1}]
record: {only: ["* */manifests/1*"]}
subjects:
  crane:
    matrix: [{crane: [0.21.3, 0.21.6]}]
    steps: ["crane pull registry.example.com/app:1 app.tar"]
  helm:
    matrix: [{helm: [3.9.0, 3.19.0, 4.2.0]}]
    steps: ["helm pull oci://registry.example.com/plain --version 1.0.0"]
