version: 1
family: registry-override
title: A mirror is in the CRI's configuration, and the pull is made with `ctr`
source: https://github.com/containerd/containerd/issues/6438
cause: The client resolves names itself, and never reads the daemon's CRI settings.
remedy: Pass `--hosts-dir` to `ctr`, or pull through the CRI.
cluster: lab
requires: {packages: [containerd]}
fixtures: {.: scripts/containerd}
setup: [./start-containerd]
registry: {images: ["docker.io/library/app:1", "mirror.example.com/library/app:1"]}
faults: [gateway: {host: docker.io, do: refuse}]
files:
  containerd.toml: |
    version = 2
    [plugins."io.containerd.grpc.v1.cri".registry]
      config_path = "${{ work }}/hosts"
  hosts/docker.io/hosts.toml: |
    [host."https://mirror.example.com"]
record: {only: [HEAD *, CONNECT *]}
subjects:
  plain:
    steps: ["./ctr-pull docker.io/library/app:1"]
  hosts-dir:
    about: Docker Hub is never asked, so its being down is never felt.
    steps: ["./ctr-pull --hosts-dir hosts docker.io/library/app:1"]
    checks: [journal: {has: "HEAD mirror.example.com/* -> 200"}]
