version: 1
family: registry-override
title: Every mirror fails, and containerd goes to the original host
source: https://github.com/containerd/containerd/issues/9206
cause: The original host is always the last in the list, unless `server` names another.
remedy: Set `server` to the mirror.
cluster: lab
requires: {packages: [containerd]}
fixtures: {.: scripts/containerd}
setup: [./start-containerd]
registry: {images: ["docker.io/library/app:1", "mirror.example.com/library/app:1"]}
faults: [gateway: {host: mirror.example.com, do: {status: 503}}]
record: {only: [HEAD *]}
steps:
  - {run: "./ctr-pull --hosts-dir hosts docker.io/library/app:1", allow-failure: true}
checks:
  - journal: {has: HEAD mirror.example.com/*, lacks: "HEAD registry-1.docker.io/*"}
subjects:
  mirror-only:
    files:
      hosts/docker.io/hosts.toml: |
        [host."https://mirror.example.com"]
  server-too:
    about: The pull fails, and nothing leaves for Docker Hub.
    files:
      hosts/docker.io/hosts.toml: |
        server = "https://mirror.example.com"
        [host."https://mirror.example.com"]
