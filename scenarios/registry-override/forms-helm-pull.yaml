version: 1
family: registry-override
title: The same values go in front of a chart's name for Helm
inspired-by: https://github.com/rancher/rancher/issues/39104
cause: As a prefix, a path is just the start of the repository.
remedy: Strip the scheme and the last slash before joining.
cluster: none
matrix: [{helm: [3.19.0, 4.2.0]}]
fixtures: {chart: charts/plain}
registry: {charts: [{name: "${{ place }}/charts/plain:1.0.0", from: chart}]}
record: {only: ["* */manifests/1.0.0", CONNECT *]}
steps: ["helm pull oci://${{ registry }}/charts/plain --version 1.0.0"]
checks: [file: {path: plain-1.0.0.tgz}]
# `place` is where the content is: where a reader would expect `registry` to lead.
vars: {registry: "registry.example.com", place: registry.example.com}
subjects:
  host-port:
    tests: registry-port
    faults: [setting: {registry: "registry.example.com:5000", place: "registry.example.com:5000"}]
  host-path:
    tests: repository-path
    faults: [setting: {registry: "registry.example.com/docker.io", place: "registry.example.com/docker.io"}]
  host-path-slash:
    refusal: {says: invalid reference}
    faults: [setting: {registry: "registry.example.com/docker.io/", place: "registry.example.com/docker.io"}]
  scheme:
    refusal: {says: invalid reference}
    faults: [setting: {registry: "https://registry.example.com", place: "registry.example.com"}]
