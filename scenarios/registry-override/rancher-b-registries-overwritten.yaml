version: 1
family: registry-override
title: A registries.yaml that was written on the node is overwritten
source: https://github.com/rancher/rancher/issues/39104
cause: Each reconcile writes the file from the cluster, whose `registries` key is empty.
remedy: Put the rewrite in the cluster, not on the node.
evidence: model
cluster: none
matrix: [{crane: 0.21.6}]
requires: {programs: [python3]}
fixtures: {.: scripts/rancher-model}
registry:
  hosts: [{name: registry.example.com, harbor: [docker.io]}]
  images: ["registry.example.com/docker.io/rancher/installer:1"]
record: {only: ["* */manifests/*"]}
files:
  global.txt: registry.example.com/docker.io
  cluster.json: '{"machineGlobalConfig": {"system-default-registry": "registry.example.com"}, "registries": {}}'
  node/agent/registries.yaml: '{"mirrors": {"registry.example.com": {"rewrite": {"^(.*)": "docker.io/$1"}}}}'
steps:
  - {run: cat node/agent/registries.yaml, show: .+}
  - {run: ./rancher.py installer-image, capture: {image: stdout}}
  - crane pull ${{ image }} installer.tar
subjects:
  "2.6.8":
    faults: [action: [./rancher.py reconcile --version 2.6.8]]
  "2.6.9":
    faults: [action: [./rancher.py reconcile --version 2.6.9]]
  no-registries-key:
    about: A cluster that has no such key has no such file in its plan.
    files:
      cluster.json: '{"machineGlobalConfig": {"system-default-registry": "registry.example.com"}}'
    faults: [action: [./rancher.py reconcile]]
