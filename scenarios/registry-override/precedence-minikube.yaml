version: 1
family: registry-override
title: minikube is given both `--base-image` and `--image-repository`
inspired-by: https://github.com/rancher/rancher/issues/39104
cause: Where a global value overwrites a specific one, as in Rancher 2.6.8, images are asked of the wrong registry.
remedy: None is needed, since in minikube the base image wins.
cluster: lab
matrix: [{minikube: 1.38.1}]
vars: {global: registry.k8s.io}
faults: [setting: {global: global.example.com}]
registry:
  images: ["own.example.com/kicbase:v0.0.50", "global.example.com/kicbase:v0.0.50"]
record: {only: ["* */manifests/*"]}
steps:
  - >-
    minikube start --driver=docker --force --no-kubernetes --download-only
    --base-image=own.example.com/kicbase:v0.0.50 --image-repository=${{ global }}
checks:
  - journal: {has: GET own.example.com/*/manifests/*, lacks: "* global.example.com*"}
