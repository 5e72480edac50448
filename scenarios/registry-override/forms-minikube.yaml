version: 1
family: registry-override
title: minikube's `--image-repository` has a port, a path or a scheme
inspired-by: https://github.com/rancher/rancher/issues/39104
cause: minikube drops a scheme and a last slash. It splits a name with a port in the wrong place, and never asks that host.
remedy: Look in the journal or the log for the host that answered, since a miss falls back without an error.
cluster: lab
matrix: [{minikube: 1.38.1}]
# The stock digest can't be served, so the download ends at a fallback. What counts is the first request.
registry:
  hosts: [registry.example.com, "registry.example.com:5000"]
  images: ["gcr.io/k8s-minikube/kicbase:v0.0.50"]
redact: {STOCK-DIGEST: "sha256:[0-9a-f]{64}"}
record: {only: ["* registry.example.com*/manifests/*"]}
steps:
  - minikube start --driver=docker --force --no-kubernetes --download-only --image-repository=${{ registry }}
checks:
  - journal: {has: "GET ${{ asked }}/*kicbase/manifests/*"}
vars: {registry: registry.example.com, asked: registry.example.com/v2}
subjects:
  host-port:
    tests: repository-forms
    faults: [setting: {registry: "registry.example.com:5000", asked: "registry.example.com:5000/v2"}]
  host-path:
    tests: repository-forms
    faults: [setting: {registry: registry.example.com/docker.io, asked: registry.example.com/v2/docker.io}]
  host-path-slash:
    faults: [setting: {registry: registry.example.com/docker.io/, asked: registry.example.com/v2/docker.io}]
  scheme:
    faults: [setting: {registry: "https://registry.example.com"}]
