version: 1
family: image-drift
title: A chart's tag moves, and Helm pulls by the digest that it saw
cause: A tag is only a pointer. Whatever was tested under it need not be what is pulled next.
remedy: None is needed. Helm gives the chart that has that digest.
tests: pull-by-digest
cluster: none
matrix: [{helm: [3.19.0, 4.2.0]}]
requires: {tools: [crane]}
fixtures: {old: charts/lamps-v1, new: charts/lamps-v2}
registry:
  charts:
    - {name: "registry.example.com/app:1.0.0", from: old}
    - {name: "registry.example.com/app:2.0.0", from: new}
redact: {DIGEST: "sha256:[0-9a-f]{64}"}
record: {only: [nothing]}
setup: [{run: "crane digest registry.example.com/app:1.0.0", capture: {seen: stdout}}]
faults: [action: ["crane tag registry.example.com/app:2.0.0 1.0.0"]]
steps: ["helm pull oci://registry.example.com/app@${{ seen }} --untar"]
checks: [file: {path: app/Chart.yaml, at: $.version, is: 1.0.0}]
