version: 1
family: registry-override
title: A mirror's URL in hosts.toml has `/v2/PROJECT` as its path
source: https://github.com/aws/eks-anywhere/issues/10765
cause: containerd adds `/v2` to any path that does not end in it.
remedy: Set `override_path = true`.
cluster: lab
requires: {packages: [containerd]}
fixtures: {.: scripts/containerd}
setup: [./start-containerd]
vars: {url: "https://root.example.com"}
faults: [setting: {url: "https://registry.example.com/v2/docker.io"}]
registry:
  images: ["root.example.com/library/app:1", "registry.example.com/docker.io/library/app:1"]
record: {only: [HEAD *, CONNECT *]}
steps: ["./ctr-pull --hosts-dir hosts docker.io/library/app:1"]
subjects:
  default:
    files:
      hosts/docker.io/hosts.toml: |
        [host."${{ url }}"]
  override-path:
    vars: {url: "https://root.example.com/v2"}
    files:
      hosts/docker.io/hosts.toml: |
        [host."${{ url }}"]
        override_path = true
