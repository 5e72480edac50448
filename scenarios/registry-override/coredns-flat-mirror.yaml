version: 1
family: registry-override
title: kubeadm's images come from a mirror that keeps only the last part of each name
source: https://github.com/kubernetes/kubeadm/issues/2501
cause: kubeadm 1.21.0 asks a custom repository for `coredns/coredns`, where earlier and later versions ask for `coredns`.
remedy: Upgrade kubeadm, or set `dns.imageRepository`.
tests: flat-mirror
cluster: none
requires: {tools: [crane]}
vars: {repository: "${{ upstream-host }}"}
registry:
  hosts: [k8s.gcr.io, registry.k8s.io, mirror.example.com]
  images: ["registry.example.com/seed:1"]
record: {only: [HEAD *]}
setup:
  - run: kubeadm config images list --kubernetes-version ${{ kubeadm.version }}
    capture: {upstream: /(?m)^.*coredns.*$/, tag: "/coredns:(.*)/", upstream-host: "/^[^/]+/"}
  - crane copy registry.example.com/seed:1 ${{ upstream }}
  - crane copy registry.example.com/seed:1 mirror.example.com/coredns:${{ tag }}
matrix: [{kubeadm: [1.20.3, 1.21.0, 1.21.2, 1.34.3]}]
faults: [setting: {repository: mirror.example.com}]
steps:
  - run: kubeadm config images list --kubernetes-version ${{ kubeadm.version }} --image-repository=${{ repository }}
    capture: {image: /(?m)^.*coredns.*$/}
    show: .*coredns.*
  - crane digest ${{ image }}
