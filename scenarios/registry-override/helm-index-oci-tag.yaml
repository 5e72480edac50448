version: 1
family: registry-override
title: A chart index points to an OCI chart by a name that has its tag
source: https://github.com/helm/helm/issues/13466
cause: With `--repo`, Helm 3.16 adds the version to the name though it is there already.
remedy: Upgrade Helm to 3.17, or add the repository and pull by name.
cluster: none
matrix: [{helm: [3.16.4, 3.17.1, 4.2.0]}]
fixtures: {chart: charts/plain}
vars: {url: plain-1.0.0.tgz}
faults: [setting: {url: "oci://registry.example.com/charts/plain:1.0.0"}]
registry:
  charts: [{name: "registry.example.com/charts/plain:1.0.0", from: chart}]
  files:
    - {url: "https://charts.example.com/plain-1.0.0.tgz", chart: chart}
    - url: https://charts.example.com/index.yaml
      text: |
        apiVersion: v1
        entries:
          plain:
            - {apiVersion: v2, name: plain, version: 1.0.0, urls: ["${{ url }}"]}
setup: ["helm repo add example https://charts.example.com"]
record: {only: ["* */manifests/1*", GET *.tgz]}
checks: [file: {path: plain-1.0.0.tgz}]
subjects:
  by-name:
    matrix: [{helm: 3.16.4}]
    steps: [helm pull example/plain --version 1.0.0]
  by-repo-flag:
    tests: tagged-chart-url
    steps: ["helm pull plain --repo https://charts.example.com --version 1.0.0"]
