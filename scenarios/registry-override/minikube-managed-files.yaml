version: 1
family: registry-override
title: A node's runtime configuration is edited by hand, and minikube is started again
inspired-by: https://github.com/rancher/rancher/issues/39104
cause: Each start rewrites some keys of config.toml. It leaves other files alone.
remedy: Keep a mirror in a hosts.toml of its own, and change managed keys through minikube's flags.
cluster: lab
matrix: [{minikube: 1.38.1}]
requires: {images: [node]}
timeout: 4m
record: {only: [nothing]}
setup:
  - &start >-
    minikube start --driver=docker --force --no-kubernetes --container-runtime=containerd
    --base-image=shakedown/node:latest
faults: [action: [minikube stop, *start]]
subjects:
  config-toml:
    setup:
      - docker exec minikube sed -i 's|sandbox_image = .*|sandbox_image = "mirror.example.com/pause:3.10"|' /etc/containerd/config.toml
    steps: [{run: docker exec minikube grep sandbox_image /etc/containerd/config.toml, show: .+}]
    checks: [output: {has: mirror.example.com}]
  hosts-toml:
    setup:
      - run: docker exec -i minikube install -D /dev/stdin /etc/containerd/certs.d/docker.io/hosts.toml
        stdin: '[host."https://mirror.example.com"]'
    steps: [{run: docker exec minikube cat /etc/containerd/certs.d/docker.io/hosts.toml, show: .+}]
    checks: [output: {has: mirror.example.com}]
