version: 1
family: image-drift
title: The base image is cached and pinned, and the network is down
inspired-by: https://github.com/scott-the-programmer/terraform-provider-minikube/issues/101
cause: After loading the tarball minikube pulls the digest. When that fails it saves the name without the digest, and says nothing.
remedy: Compare images by digest as the engine reports it, not by the saved name.
tests: configured-name
cluster: lab
matrix: [{minikube: 1.38.1}]
fixtures: {.: scripts/minikube}
vars: {image: "gcr.io/k8s-minikube/kicbase:v0.0.50@${{ digest.base }}"}
registry:
  images:
    - {built: base, id: base, name: "gcr.io/k8s-minikube/kicbase:v0.0.50", also: ["docker.io/kicbase/stable:v0.0.50"]}
# A rebuilt image has another digest on each machine.
redact: {DIGEST: "${{ digest.base }}"}
record: {only: [GET */manifests/v0.0.50, GET */manifests/sha256:*, "* -> truncated", CONNECT gcr.io, CONNECT index.docker.io]}
timeout: 4m
setup: ["./start ${{ image }} --download-only"]
faults: [gateway: {do: refuse}]
steps: ["./start ${{ image }}"]
checks:
  - file: {path: ~/.minikube/profiles/minikube/config.json, at: $.KicBaseImage, is: "${{ image }}"}
