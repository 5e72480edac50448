version: 1
family: registry-override
title: crane is given a registry with a port, a path or a scheme
inspired-by: https://github.com/rancher/rancher/issues/39104
cause: >-
  go-containerregistry parses a registry as a URI authority, which has no path. RKE2 uses the same parser for
  `system-default-registry`, and dies with the same words.
remedy: Give the host alone as the registry, and put the path in front of each repository.
cluster: none
matrix: [{crane: 0.21.6}]
registry: {images: ["${{ place }}/library/app:1"]}
steps: ["crane catalog ${{ registry }}"]
# `place` is where the content is: where a reader would expect `registry` to lead.
vars: {registry: "registry.example.com", place: registry.example.com}
subjects:
  host-port:
    faults: [setting: {registry: "registry.example.com:5000", place: "registry.example.com:5000"}]
  host-path:
    faults: [setting: {registry: "registry.example.com/docker.io", place: "registry.example.com/docker.io"}]
  host-path-slash:
    faults: [setting: {registry: "registry.example.com/docker.io/", place: "registry.example.com/docker.io"}]
  scheme:
    refusal: {says: must be valid}
    faults: [setting: {registry: "https://registry.example.com", place: "registry.example.com"}]
