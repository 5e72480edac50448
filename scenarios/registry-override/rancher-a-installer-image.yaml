version: 1
family: registry-override
title: A cluster's own registry lacks the project prefix that the global one has
source: https://github.com/rancher/rancher/issues/39104
cause: The installer image takes the cluster's value, so it is asked for outside the proxy project.
remedy: Add a mirror rewrite to the cluster's registry settings.
evidence: model
cluster: none
matrix: [{crane: 0.21.6}]
requires: {programs: [python3]}
fixtures: {.: scripts/rancher-model}
registry:
  hosts: [{name: registry.example.com, harbor: [docker.io]}]
  images: ["registry.example.com/docker.io/rancher/installer:1"]
record: {only: ["* */manifests/*"]}
vars: {own: "{}", registries: "{}"}
files:
  global.txt: registry.example.com/docker.io
  cluster.json: |
    {"machineGlobalConfig": ${{ own }}, "registries": ${{ registries }} }
steps:
  - ./rancher.py reconcile
  - {run: ./rancher.py installer-image, capture: {image: stdout}}
  - crane pull ${{ image }} installer.tar
subjects:
  no-rewrite:
    faults: [setting: {own: &own '{"system-default-registry": "registry.example.com"}'}]
  rewrite:
    faults:
      - setting:
          own: *own
          registries: '{"mirrors": {"registry.example.com": {"rewrite": {"^(.*)": "docker.io/$1"}}}}'
