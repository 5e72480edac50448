version: 1
family: registry-override
title: The global registry beats the cluster's own in 50-rancher.yaml
source: https://github.com/rancher/rancher/issues/39104
cause: 2.6.8 lets a global value overwrite the cluster's, and the node cannot parse a registry with a path.
remedy: Upgrade to Rancher 2.6.9, where the cluster's value wins.
evidence: model
cluster: none
matrix: [{crane: 0.21.6}]
requires: {programs: [python3]}
fixtures: {.: scripts/rancher-model}
registry: {hosts: [registry.example.com]}
vars:
  global: ""
  cluster: '{"machineGlobalConfig": {"system-default-registry": "registry.example.com"}}'
faults: [setting: {global: registry.example.com/docker.io}]
files: {global.txt: "${{ global }}", cluster.json: "${{ cluster }}"}
steps:
  - ./rancher.py reconcile --version ${{ rancher }}
  - {run: ./rancher.py node-value, capture: {registry: stdout}, show: .+}
  # crane has the parser that RKE2 has.
  - crane catalog ${{ registry }}
subjects:
  "2.6.8": {vars: {rancher: 2.6.8}}
  "2.6.9": {vars: {rancher: 2.6.9}}
  2.6.9-selector-config:
    vars:
      rancher: 2.6.9
      cluster: '{"machineSelectorConfig": [{"config": {"system-default-registry": "registry.example.com"}}]}'
