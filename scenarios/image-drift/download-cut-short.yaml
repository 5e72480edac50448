version: 1
family: image-drift
title: A download is cut short, and the next start has a healthy network
source: https://github.com/kubernetes/minikube/issues/12022
cause: minikube leaves the part that it got in its cache, and takes that for the image ever after.
remedy: Delete `~/.minikube/cache/kic` and the fallback image. Compare images by digest, not by name.
tests: damaged-cache
cluster: lab
matrix: [{minikube: 1.38.1}]
fixtures: {.: scripts/minikube}
vars: {image: "gcr.io/k8s-minikube/kicbase:v0.0.50"}
registry:
  images:
    - {built: base, id: base, name: "gcr.io/k8s-minikube/kicbase:v0.0.50", also: ["docker.io/kicbase/stable:v0.0.50"]}
# A rebuilt image has another digest on each machine.
redact: {DIGEST: "${{ digest.base }}", BLOB: "blobs/sha256:[0-9a-f]{64}"}
record: {only: [GET */manifests/v0.0.50, GET */manifests/sha256:*, "* -> truncated", CONNECT gcr.io, CONNECT index.docker.io]}
timeout: 4m
# The first blob is the image's configuration, and the second its layer.
faults: [gateway: {host: gcr.io, do: truncate, after: 1}]
steps: ["./start ${{ image }} --download-only"]
afterwards: ["./start ${{ image }}"]
checks:
  - file: {path: ~/.minikube/profiles/minikube/config.json, at: $.KicBaseImage, is: "${{ image }}"}
