# For completion in your editor: shakedown schema > scenario.schema.json
# yaml-language-server: $schema=scenario.schema.json
version: 1
title: An object is sent before its CRD is served
# source: a link to the report that this replays
cause: Nothing waits between the two applies.
remedy: Run `kubectl wait --for=condition=Established` in between.

# Each combination is a case with a snapshot of its own.
matrix:
  - {kubectl: 1.34.3, kubernetes: 1.34.3}

# A directory in `fixtures/` beside this file, or a built-in one such as this.
fixtures:
  .: manifests/widgets

# The control runs without these.
faults:
  - crd-delay: {}

steps:
  - kubectl apply -f v1/crd.yaml
  - kubectl apply -f widget.yaml

checks:
  - object: {apiVersion: example.io/v1, kind: Widget, metadata: {name: first}}
