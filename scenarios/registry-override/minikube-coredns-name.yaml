version: 1
family: registry-override
title: minikube and kubeadm disagree on the name of CoreDNS in a custom repository
source: https://github.com/kubernetes/minikube/issues/20037
cause: minikube caches `coredns/coredns`, and kubeadm then wants `coredns`.
remedy: Serve CoreDNS under both names.
tests: coredns-name
cluster: lab
matrix: [{minikube: 1.38.1, kubeadm: 1.34.3}]
vars: {repository: registry.k8s.io}
faults: [setting: {repository: mirror.example.com}]
registry:
  images:
    - gcr.io/k8s-minikube/kicbase:v0.0.50
    - ${{ repository }}/coredns/coredns:v1.12.1
    - ${{ repository }}/k8s-minikube/storage-provisioner:v5
    - ${{ repository }}/kube-apiserver:v1.34.3
    - ${{ repository }}/kube-controller-manager:v1.34.3
    - ${{ repository }}/kube-scheduler:v1.34.3
    - ${{ repository }}/kube-proxy:v1.34.3
    - ${{ repository }}/pause:3.10.1
    - ${{ repository }}/coredns:v1.12.1
    - ${{ repository }}/etcd:3.6.5-0
setup:
  - name: fill minikube's cache of programs, which it only looks at
    sh: |
      mkdir -p ~/.minikube/cache/linux/amd64/v1.34.3
      cd ~/.minikube/cache/linux/amd64/v1.34.3
      touch kubeadm kubectl kubelet
record: {only: ["GET */coredns/manifests/*"]}
steps:
  - run: kubeadm config images list --kubernetes-version 1.34.3 --image-repository ${{ repository }}
    capture: {wanted: "//(.*coredns):/"}
    show: .*coredns.*
  - >-
    minikube start --driver=docker --force --download-only --preload=false --kubernetes-version=1.34.3
    --base-image=gcr.io/k8s-minikube/kicbase:v0.0.50 --image-repository=${{ repository }}
checks:
  - journal: {has: "GET ${{ repository }}/v2/${{ wanted }}/manifests/*"}
