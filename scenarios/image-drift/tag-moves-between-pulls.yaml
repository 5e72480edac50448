version: 1
family: image-drift
title: A tag moves between the look at an image and its pull
cause: A tag is only a pointer. Whatever was tested under it need not be what is pulled next.
remedy: Resolve the tag once, and pull by digest.
cluster: none
matrix: [{crane: 0.21.6}]
registry:
  images: [{name: "registry.example.com/app:stable", id: tested}, "registry.example.com/app:next"]
faults: [gateway: {path: "*/manifests/*", after: 1, do: {move-tag: "registry.example.com/app:next"}}]
checks:
  - file: {path: pulled/index.json, at: "$.manifests[0].digest", is: "${{ digest.tested }}"}
subjects:
  by-tag:
    steps:
      - crane digest registry.example.com/app:stable
      - crane pull --format oci registry.example.com/app:stable pulled
  by-digest:
    about: The tag moves all the same, as a last look at it shows.
    tests: pull-by-digest
    steps:
      - {run: "crane digest registry.example.com/app:stable", capture: {seen: stdout}}
      - crane digest registry.example.com/app:stable
      - crane pull --format oci registry.example.com/app@${{ seen }} pulled
