version: 1
family: image-drift
title: minikube's cached base image is cut short, so it saves the name of a fallback
source: https://github.com/scott-the-programmer/terraform-provider-minikube/issues/101
cause: >-
  Any file in the cache counts as the image, so it is not downloaded again. Loading it fails with "unexpected EOF",
  minikube goes on to Docker Hub, and it saves that name in the profile.
remedy: Delete `~/.minikube/cache/kic` and the fallback image. Compare images by digest, not by name.
cluster: lab
matrix: [{minikube: 1.38.1}]
fixtures: {.: scripts/minikube}
vars: {image: "gcr.io/k8s-minikube/kicbase:v0.0.50"}
registry:
  images:
    - {built: base, id: base, name: "gcr.io/k8s-minikube/kicbase:v0.0.50", also: ["docker.io/kicbase/stable:v0.0.50"]}
# A rebuilt image has another digest on each machine.
redact: {DIGEST: "${{ digest.base }}"}
record: {only: [GET */manifests/v0.0.50, GET */manifests/sha256:*, "* -> truncated", CONNECT gcr.io, CONNECT index.docker.io]}
timeout: 4m
setup: ["./start ${{ image }} --download-only"]
faults: [file: {path: ~/.minikube/cache/kic/*.tar, damage: truncate}]
checks:
  - file: {path: ~/.minikube/profiles/minikube/config.json, at: $.KicBaseImage, is: "${{ image }}"}
subjects:
  start:
    tests: damaged-cache
    steps:
      - ./start ${{ image }}
      - run: grep -h -e "skipping pull" -e "unexpected EOF" ${{ home }}/.minikube/logs/lastStart.txt
        show: "(Found .* in local cache.*|unexpected EOF)"
        allow-failure: true
  purge-then-start:
    about: The cure, on a machine where an earlier start has left the fallback in the engine.
    requires: {images: [node]}
    setup: ["docker tag shakedown/node kicbase/stable:v0.0.50"]
    steps:
      - rm -r ${{ home }}/.minikube/cache/kic
      - docker image rm kicbase/stable:v0.0.50
      - ./start ${{ image }}
