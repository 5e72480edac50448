version: 1
family: image-drift
title: A new image is pushed while a pull of its tag is under way
cause: A pull names its blobs by digest once it has the manifest, so a push in between cannot mix two images.
remedy: None is needed.
cluster: none
matrix: [{crane: 0.21.6}]
registry:
  images: [{name: "registry.example.com/app:stable", id: old}, "registry.example.com/app:next"]
faults:
  - gateway: {method: GET, path: "*/blobs/*", times: 1, do: {stall-until: "PUT */manifests/stable"}}
record: {only: [GET */manifests/stable, "* -> stalled"]}
steps:
  - {when: "GET */manifests/stable", run: "crane tag registry.example.com/app:next stable"}
  - crane pull --format oci registry.example.com/app:stable pulled
checks:
  - file: {path: pulled/index.json, at: "$.manifests[0].digest", is: "${{ digest.old }}"}
