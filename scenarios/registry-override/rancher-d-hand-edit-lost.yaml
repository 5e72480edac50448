version: 1
family: registry-override
title: A hand edit to 50-rancher.yaml lasts until the global setting is touched
source: https://github.com/rancher/rancher/issues/39104
cause: Touching the setting starts a reconcile, which writes the bad value back.
remedy: Upgrade to Rancher 2.6.9.
evidence: model
cluster: none
matrix: [{crane: 0.21.6}]
requires: {programs: [python3]}
fixtures: {.: scripts/rancher-model}
registry: {hosts: [registry.example.com]}
files:
  global.txt: registry.example.com/docker.io
  cluster.json: '{"machineGlobalConfig": {"system-default-registry": "registry.example.com"}}'
setup:
  - ./rancher.py reconcile --version ${{ rancher }}
  - write: {node/rke2/config.yaml.d/50-rancher.yaml: '{"system-default-registry": "registry.example.com"}'}
faults: [action: ["./rancher.py reconcile --version ${{ rancher }}"]]
steps:
  - {run: ./rancher.py node-value, capture: {registry: stdout}, show: .+}
  # crane has the parser that RKE2 has.
  - crane catalog ${{ registry }}
subjects:
  "2.6.8": {vars: {rancher: 2.6.8}}
  "2.6.9": {vars: {rancher: 2.6.9}}
