version: 1
family: image-drift
title: The registry of kind's node image is down
inspired-by: https://github.com/kubernetes/minikube/issues/11068
cause: A launcher that falls back can run another image than the one that was pinned.
remedy: None is needed. kind has no fallback, and fails.
refusal: {required: true, says: failed to pull image}
cluster: lab
matrix: [{kind: 0.31.0}]
requires: {images: [node]}
registry:
  images:
    - {built: node, id: node, name: "registry.example.com/node:1"}
    - {built: kube-apiserver, name: "registry.k8s.io/kube-apiserver:v1.33.4"}
    - {built: kube-controller-manager, name: "registry.k8s.io/kube-controller-manager:v1.33.4"}
    - {built: kube-scheduler, name: "registry.k8s.io/kube-scheduler:v1.33.4"}
    - {built: kube-proxy, name: "registry.k8s.io/kube-proxy:v1.33.4"}
    - {built: etcd, name: "registry.k8s.io/etcd:3.5.21-0"}
    - {built: coredns, name: "registry.k8s.io/coredns/coredns:v1.12.0"}
    - {built: pause, name: "registry.k8s.io/pause:3.10"}
# A rebuilt image has another digest on each machine.
redact: {DIGEST: "${{ digest.node }}"}
record: {only: [CONNECT registry.example.com]}
timeout: 6m
steps:
  - run: kind create cluster --image registry.example.com/node:1@${{ digest.node }}
    show: (failed to pull image "[^"]+")
subjects:
  no-copy:
    tests: failed-download
    faults: [&down {gateway: {host: registry.example.com, do: refuse}}]
  another-under-its-tag:
    tests: pinned-digest
    faults: [*down, action: ["docker tag shakedown/node-preloaded registry.example.com/node:1"]]
