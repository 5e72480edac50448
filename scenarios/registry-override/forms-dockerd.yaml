version: 1
family: registry-override
title: A mirror of dockerd has a port or a path, or lacks its scheme
inspired-by: https://github.com/rancher/rancher/issues/39104
cause: dockerd wants a URL, and puts `/v2` after its path.
remedy: Give dockerd a mirror that serves Docker Hub at its root.
cluster: lab
requires: {packages: [docker.io]}
registry: {images: ["${{ place }}/library/app:1"]}
record: {only: ["* */manifests/1", "GET */v2/ -> 404", CONNECT *]}
steps:
  - dockerd --validate --registry-mirror ${{ registry }}
  - lab-engine --registry-mirror ${{ registry }}
  - docker pull app:1
# `place` is where the content is: where a reader would expect `registry` to lead.
vars: {registry: "https://registry.example.com", place: registry.example.com}
subjects:
  host:
    refusal: {says: invalid mirror}
    faults: [setting: {registry: "registry.example.com", place: "registry.example.com"}]
  host-port:
    faults: [setting: {registry: "https://registry.example.com:5000", place: "registry.example.com:5000"}]
  host-path:
    faults: [setting: {registry: "https://registry.example.com/docker.io", place: "registry.example.com/docker.io"}]
  host-path-slash:
    faults: [setting: {registry: "https://registry.example.com/docker.io/", place: "registry.example.com/docker.io"}]
