version: 1
family: registry-override
title: kubeadm's images come from a mirror that keeps their paths
source: https://github.com/kubernetes/kubeadm/issues/2525
cause: From 1.21.2, kubeadm asks a custom repository for a flat `coredns`, and the public one for `coredns/coredns`.
remedy: Set `dns.imageRepository` to `MIRROR/coredns`.
cluster: none
requires: {tools: [crane]}
vars: {repository: "${{ upstream-host }}"}
registry:
  hosts: [k8s.gcr.io, registry.k8s.io, mirror.example.com]
  images: ["registry.example.com/seed:1"]
record: {only: [HEAD *]}
setup:
  - run: kubeadm config images list --kubernetes-version ${{ kubeadm.version }}
    capture: {upstream: /(?m)^.*coredns.*$/, path: "//(.*coredns.*)/", upstream-host: "/^[^/]+/"}
  - crane copy registry.example.com/seed:1 ${{ upstream }}
  - crane copy registry.example.com/seed:1 mirror.example.com/${{ path }}
faults: [setting: {repository: mirror.example.com}]
subjects:
  image-repository:
    matrix: [{kubeadm: [1.21.0, 1.21.2, 1.34.3]}]
    steps:
      - run: kubeadm config images list --kubernetes-version ${{ kubeadm.version }} --image-repository=${{ repository }}
        capture: {image: /(?m)^.*coredns.*$/}
        show: .*coredns.*
      - crane digest ${{ image }}
  dns-image-repository:
    matrix:
      - {kubeadm: 1.21.2, vars.api: v1beta2}
      - {kubeadm: 1.34.3, vars.api: v1beta4}
    steps:
      - write:
          kubeadm.yaml: |
            apiVersion: kubeadm.k8s.io/${{ api }}
            kind: ClusterConfiguration
            kubernetesVersion: ${{ kubeadm.version }}
            imageRepository: ${{ repository }}
            dns: {imageRepository: "${{ repository }}/coredns"}
      - {run: kubeadm config images list --config kubeadm.yaml, capture: {image: /(?m)^.*coredns.*$/}, show: .*coredns.*}
      - crane digest ${{ image }}
