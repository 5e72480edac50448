version: 1
family: image-drift
title: The engine has another image under the fallback tag, and the pinned one is out of reach
source: https://github.com/kubernetes/minikube/issues/11068
cause: The later fallbacks have no digest, so minikube runs whatever has that tag.
remedy: Check the image of the node after a start.
tests: pinned-digest
refusal: {}
cluster: lab
matrix: [{minikube: 1.38.1}]
requires: {images: [node]}
fixtures: {.: scripts/minikube}
vars: {image: "gcr.io/k8s-minikube/kicbase:v0.0.50@${{ digest.base }}"}
registry:
  images:
    - {built: base, id: base, name: "gcr.io/k8s-minikube/kicbase:v0.0.50", also: ["docker.io/kicbase/stable:v0.0.50"]}
# A rebuilt image has another digest on each machine.
redact: {DIGEST: "${{ digest.base }}"}
record: {only: [GET */manifests/v0.0.50, GET */manifests/sha256:*, "* -> truncated", CONNECT gcr.io, CONNECT index.docker.io]}
timeout: 4m
setup: ["docker tag shakedown/node gcr.io/k8s-minikube/kicbase:v0.0.50"]
faults: [gateway: {do: refuse}]
steps:
  - ./start ${{ image }}
  - name: does the node run the other image?
    sh: |
      other=$(docker inspect --format '{{.Id}}' shakedown/node)
      [ "$(docker inspect --format '{{.Image}}' minikube)" = "$other" ] && echo the other || echo the pinned one
    show: .+
checks:
  - output: {has: the pinned one}
