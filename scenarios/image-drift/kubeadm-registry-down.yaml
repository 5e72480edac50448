version: 1
family: image-drift
title: The registry has none of the images that kubeadm is asked to pull
inspired-by: https://github.com/kubernetes/minikube/issues/10164
cause: A launcher that passes over a failed download fails later, and somewhere else.
remedy: None is needed. kubeadm fails at once.
tests: failed-download
refusal: {required: true}
cluster: lab
requires: {packages: [containerd]}
fixtures: {.: scripts/containerd}
setup: [./start-containerd]
matrix: [{kubeadm: 1.34.3}]
registry:
  images:
    - registry.example.com/kube-apiserver:v1.34.3
    - registry.example.com/kube-controller-manager:v1.34.3
    - registry.example.com/kube-scheduler:v1.34.3
    - registry.example.com/kube-proxy:v1.34.3
    - registry.example.com/pause:3.10.1
    - registry.example.com/coredns:v1.12.1
    - registry.example.com/etcd:3.6.5-0
record: {only: ["HEAD */kube-apiserver/*"]}
faults: [gateway: {path: "*/manifests/*", do: {status: 404}}]
steps:
  - run: kubeadm config images pull --kubernetes-version 1.34.3 --image-repository registry.example.com
    show: (failed to pull image "[^"]+")
