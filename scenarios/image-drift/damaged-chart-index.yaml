version: 1
family: image-drift
title: Helm's cached index of a chart repository is damaged
cause: Helm trusts the file in its cache, as minikube does, though it does say what to do.
remedy: Run `helm repo update` first.
cluster: none
matrix: [{helm: 3.19.0}]
fixtures: {chart: charts/plain}
registry:
  files:
    - {url: "https://charts.example.com/plain-1.0.0.tgz", chart: chart}
    - url: https://charts.example.com/index.yaml
      text: |
        apiVersion: v1
        entries:
          plain: [{apiVersion: v2, name: plain, version: 1.0.0, urls: [plain-1.0.0.tgz]}]
setup: ["helm repo add example https://charts.example.com"]
steps: [helm pull example/plain]
subjects:
  truncated:
    matrix: [{helm: [3.19.0, 4.2.0]}]
    faults: &cut [file: {path: ~/.cache/helm/*-index.yaml, damage: truncate}]
  emptied: {faults: [file: {path: ~/.cache/helm/*-index.yaml, damage: empty}]}
  login-page: {faults: [file: {path: ~/.cache/helm/*-index.yaml, damage: {replace: <html>Please log in</html>}}]}
  update-first:
    faults: *cut
    steps: [helm repo update, helm pull example/plain]
  refuse-or-fetch:
    about: Helm may refuse the index, or fetch it again. It must not exit 0 without the chart.
    tests: damaged-index
    matrix: [{helm: [3.19.0, 4.2.0]}]
    faults: *cut
    refusal: {}
    checks: [file: {path: plain-1.0.0.tgz}]
