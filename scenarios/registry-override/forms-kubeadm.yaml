version: 1
family: registry-override
title: kubeadm's `--image-repository` has a port, a path or a scheme
inspired-by: https://github.com/rancher/rancher/issues/39104
cause: kubeadm takes the value as the start of an image name, so it refuses a scheme and a last slash.
remedy: Give a host and any path, with no scheme and no last slash.
cluster: lab
requires: {packages: [containerd]}
fixtures: {.: scripts/containerd}
setup: [./start-containerd]
matrix: [{kubeadm: 1.34.3}]
registry:
  images:
    - ${{ place }}/kube-apiserver:v1.34.3
    - ${{ place }}/kube-controller-manager:v1.34.3
    - ${{ place }}/kube-scheduler:v1.34.3
    - ${{ place }}/kube-proxy:v1.34.3
    - ${{ place }}/pause:3.10.1
    - ${{ place }}/coredns:v1.12.1
    - ${{ place }}/etcd:3.6.5-0
record: {only: ["HEAD */kube-apiserver/*", CONNECT *]}
steps: ["kubeadm config images pull --kubernetes-version 1.34.3 --image-repository ${{ registry }}"]
# `place` is where the content is: where a reader would expect `registry` to lead.
vars: {registry: "registry.example.com", place: registry.example.com}
subjects:
  host-port:
    tests: repository-forms
    faults: [setting: {registry: "registry.example.com:5000", place: "registry.example.com:5000"}]
  host-path:
    tests: repository-forms
    faults: [setting: {registry: "registry.example.com/docker.io", place: "registry.example.com/docker.io"}]
  host-path-slash:
    refusal: {says: invalid image repository}
    faults: [setting: {registry: "registry.example.com/docker.io/", place: "registry.example.com/docker.io"}]
  scheme:
    refusal: {says: invalid image repository}
    faults: [setting: {registry: "https://registry.example.com", place: "registry.example.com"}]
