version: 1
family: image-drift
title: The base image's registry fails, so minikube saves the name of a fallback
inspired-by: https://github.com/scott-the-programmer/terraform-provider-minikube/issues/101
cause: After any failure minikube tries Docker Hub, and saves the name that worked.
remedy: Compare images by digest, not by name.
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
steps: ["./start ${{ image }}"]
checks:
  - file: {path: ~/.minikube/profiles/minikube/config.json, at: $.KicBaseImage, is: "${{ image }}"}
subjects:
  refused: {tests: configured-name, faults: [gateway: {host: gcr.io, do: refuse}]}
  "404": {faults: [gateway: {host: gcr.io, path: "*/manifests/*", do: {status: 404}}]}
  "429": {faults: [gateway: {host: gcr.io, path: "*/manifests/*", do: {status: 429}}]}
  "503": {faults: [gateway: {host: gcr.io, path: "*/manifests/*", do: {status: 503}}]}
  cut-short:
    faults: [gateway: {host: gcr.io, do: truncate}]
