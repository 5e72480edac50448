version: 1
family: registry-override
title: A kind cluster boots with its images under a prefix
source: https://github.com/kubernetes/kubeadm/issues/2851
cause: kubeadm's `imageRepository` does not reach the runtime, which still takes its sandbox image from the public registry.
remedy: Set containerd's `sandbox_image` too.
cluster: lab
matrix: [{kind: 0.31.0}]
requires: {images: [node]}
vars: {repository: registry.k8s.io, dns: registry.k8s.io/coredns, other: registry.example.com}
faults:
  - setting: {repository: registry.example.com/k8s, dns: registry.example.com/k8s, other: registry.k8s.io}
registry:
  images:
    - {built: kube-apiserver, name: "${{ repository }}/kube-apiserver:v1.33.4"}
    - {built: kube-controller-manager, name: "${{ repository }}/kube-controller-manager:v1.33.4"}
    - {built: kube-scheduler, name: "${{ repository }}/kube-scheduler:v1.33.4"}
    - {built: kube-proxy, name: "${{ repository }}/kube-proxy:v1.33.4"}
    - {built: etcd, name: "${{ repository }}/etcd:3.5.21-0"}
    - {built: coredns, name: "${{ dns }}/coredns:v1.12.0"}
    - {built: pause, name: "registry.k8s.io/pause:3.10", also: ["registry.example.com/k8s/pause:3.10"]}
files:
  kind.yaml: |
    kind: Cluster
    apiVersion: kind.x-k8s.io/v1alpha4
    kubeadmConfigPatches:
      - "{kind: ClusterConfiguration, imageRepository: ${{ repository }} }"
    containerdConfigPatches: [${{ patch }}]
record: {only: [HEAD */pause/*, HEAD */kube-apiserver/*, HEAD */etcd/*], sorted: true}
timeout: 6m
steps: ["kind create cluster --image shakedown/node --config kind.yaml --wait 3m"]
checks:
  - output: {has: Ready after}
  - journal: {lacks: "HEAD ${{ other }}/*"}
subjects:
  default-sandbox:
    about: Nothing is said of the sandbox image, so the runtime keeps the one that its node image names.
    tests: sandbox-image
    vars: {patch: ""}
  sandbox-too:
    tests: repository-forms
    vars:
      patch: |-
        'plugins."io.containerd.grpc.v1.cri".sandbox_image = "${{ repository }}/pause:3.10"'
