version: 1
family: registry-override
title: A `location` in registries.conf has a port, a path or a scheme
inspired-by: https://github.com/rancher/rancher/issues/39104
cause: The location replaces the prefix of a name, so a path works and a scheme does not.
remedy: Write the location as the start of an image name.
cluster: lab
requires: {packages: [skopeo]}
registry: {images: ["${{ place }}/library/app:1"]}
files:
  ~/.config/containers/registries.conf: |
    [[registry]]
    prefix = "docker.io"
    location = "${{ registry }}"
steps: ["skopeo inspect --raw docker://docker.io/library/app:1"]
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
    refusal: {says: invalid location}
    faults: [setting: {registry: "https://registry.example.com", place: "registry.example.com"}]
