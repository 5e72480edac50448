version: 1
family: registry-override
title: A mirror in containerd's hosts.toml has a port, a path or a scheme
inspired-by: https://github.com/rancher/rancher/issues/39104
cause: containerd puts `/v2` after the path, where a registry with projects wants it before.
remedy: For a path, write `HOST/v2/PATH` and set `override_path = true`.
cluster: lab
requires: {packages: [containerd]}
fixtures: {.: scripts/containerd}
setup: [./start-containerd]
registry: {images: ["${{ place }}/library/app:1"]}
files:
  hosts/docker.io/hosts.toml: |
    [host."${{ registry }}"]
record: {only: [HEAD *, CONNECT *]}
steps: ["./ctr-pull --hosts-dir hosts docker.io/library/app:1"]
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
    faults: [setting: {registry: "https://registry.example.com", place: "registry.example.com"}]
