version: 1
family: image-drift
title: The fallback is in the engine already, and the base image's registry is down
inspired-by: https://github.com/scott-the-programmer/terraform-provider-minikube/issues/101
cause: minikube takes the image that it finds, with no download to show that anything went wrong.
remedy: Remove the fallback with `docker image rm kicbase/stable:TAG`.
cluster: lab
matrix: [{minikube: 1.38.1}]
requires: {images: [node]}
fixtures: {.: scripts/minikube}
vars: {image: "gcr.io/k8s-minikube/kicbase:v0.0.50"}
registry:
  images:
    - {built: base, id: base, name: "gcr.io/k8s-minikube/kicbase:v0.0.50", also: ["docker.io/kicbase/stable:v0.0.50"]}
# A rebuilt image has another digest on each machine.
redact: {DIGEST: "${{ digest.base }}"}
record: {only: [GET */manifests/v0.0.50, GET */manifests/sha256:*, "* -> truncated", CONNECT gcr.io, CONNECT index.docker.io]}
timeout: 4m
setup: ["docker tag shakedown/node kicbase/stable:v0.0.50"]
faults: [gateway: {host: gcr.io, do: refuse}]
steps: ["./start ${{ image }}"]
checks:
  - file: {path: ~/.minikube/profiles/minikube/config.json, at: $.KicBaseImage, is: "${{ image }}"}
