version: 1
family: registry-override
title: Helm logs in to a registry that is given with a port, a path or a scheme
source: https://github.com/helm/helm/issues/31499
cause: Helm 3 drops what follows the host. Helm 4 refuses it.
remedy: Log in to the host alone.
cluster: none
matrix: [{helm: [3.19.0, 4.2.0]}]
registry:
  hosts:
    - {name: registry.example.com, login: "deploy:${{ password }}"}
    - {name: "registry.example.com:5000", login: "deploy:${{ password }}"}
record: {only: ["GET * -> 200"]}
steps:
  - {run: "helm registry login ${{ registry }} --username deploy --password-stdin", stdin: "${{ password }}"}
checks: [journal: {has: "GET registry.example.com*/v2/ -> 200"}]
vars: {registry: "registry.example.com", password: open-sesame}
subjects:
  host-port:
    faults: [setting: {registry: "registry.example.com:5000"}]
  host-path:
    tests: login-with-path
    faults: [setting: {registry: "registry.example.com/docker.io"}]
  host-path-slash:
    faults: [setting: {registry: "registry.example.com/docker.io/"}]
  scheme:
    faults: [setting: {registry: "https://registry.example.com"}]
