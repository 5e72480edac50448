version: 1
family: registry-override
title: kubeadm has a repository for DNS and one for etcd, beside the global one
inspired-by: https://github.com/rancher/rancher/issues/39104
cause: Where a global value overwrites a specific one, as in Rancher 2.6.8, images are asked of the wrong registry.
remedy: None is needed, since in kubeadm the specific value wins.
cluster: lab
requires: {packages: [containerd]}
fixtures: {.: scripts/containerd}
setup: [./start-containerd]
matrix: [{kubeadm: 1.34.3}]
vars: {global: registry.k8s.io}
faults: [setting: {global: global.example.com/k8s}]
registry:
  images:
    - ${{ global }}/kube-apiserver:v1.34.3
    - ${{ global }}/kube-controller-manager:v1.34.3
    - ${{ global }}/kube-scheduler:v1.34.3
    - ${{ global }}/kube-proxy:v1.34.3
    - ${{ global }}/pause:3.10.1
    - ${{ global }}/coredns:v1.12.1
    - ${{ global }}/etcd:3.6.5-0
    - dns.example.com/coredns:v1.12.1
    - etcd.example.com/etcd:3.6.5-0
files:
  kubeadm.yaml: |
    apiVersion: kubeadm.k8s.io/v1beta4
    kind: ClusterConfiguration
    kubernetesVersion: 1.34.3
    imageRepository: ${{ global }}
    dns: {imageRepository: dns.example.com}
    etcd: {local: {imageRepository: etcd.example.com}}
record: {only: [HEAD *]}
steps: [kubeadm config images pull --config kubeadm.yaml]
checks:
  - journal:
      has: [HEAD dns.example.com/v2/coredns/*, HEAD etcd.example.com/v2/etcd/*]
      lacks: ["* global.example.com/*/coredns/*", "* global.example.com/*/etcd/*"]
