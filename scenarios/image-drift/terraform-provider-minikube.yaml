version: 1
family: image-drift
title: terraform-provider-minikube replaces a cluster whose image came from a fallback
source: https://github.com/scott-the-programmer/terraform-provider-minikube/issues/101
cause: A change of `base_image` forces a new cluster, and each read overwrites it with the name that minikube saved.
remedy: Delete `~/.minikube/cache/kic` and the fallback image. Compare images by digest, not by name.
tests: empty-plan
reported: exposed
cluster: lab
matrix: [{tofu: 1.11.5, terraform-provider-minikube: own, kubeadm: 1.33.4, kubelet: 1.33.4, kubectl: 1.33.4}]
requires: {tools: [minikube]}
fixtures: {.: terraform/minikube, ./: scripts/minikube}
# Version 0.6.0 of the provider is built on minikube 1.37, which falls back to this tag.
vars: {image: "gcr.io/k8s-minikube/kicbase:v0.0.48", tf: tofu}
# The provider always starts Kubernetes, so the node and its images must all be there to pull.
registry:
  images:
    - {built: node, name: "${{ image }}", also: ["docker.io/kicbase/stable:v0.0.48"]}
    - {built: kube-apiserver, name: "registry.k8s.io/kube-apiserver:v1.33.4"}
    - {built: kube-controller-manager, name: "registry.k8s.io/kube-controller-manager:v1.33.4"}
    - {built: kube-scheduler, name: "registry.k8s.io/kube-scheduler:v1.33.4"}
    - {built: kube-proxy, name: "registry.k8s.io/kube-proxy:v1.33.4"}
    - {built: etcd, name: "registry.k8s.io/etcd:3.5.21-0"}
    - {built: coredns, name: "registry.k8s.io/coredns/coredns:v1.12.0"}
    - {built: pause, name: "registry.k8s.io/pause:3.10"}
record: {only: [GET */manifests/v0.0.48]}
timeout: 10m
env: {TF_CLI_ARGS: -no-color, TF_VAR_base_image: "${{ image }}"}
setup:
  - ./start ${{ image }} --download-only
  - name: fill minikube's cache of programs
    sh: |
      cache=~/.minikube/cache/linux/amd64/v1.33.4
      mkdir -p $cache
      for tool in kubeadm kubelet kubectl; do ln -s "$(command -v $tool)" $cache/$tool; done
  - ${{ tf }} init
faults: [file: {path: ~/.minikube/cache/kic/*.tar, damage: truncate}]
steps:
  - ${{ tf }} apply -auto-approve
  - ${{ tf }} plan -out=second.plan
  - ${{ tf }} show -json second.plan
checks:
  - empty-plan: {identify: "skopeo inspect --no-tags --format {{.Digest}} docker://${{ value }}"}
