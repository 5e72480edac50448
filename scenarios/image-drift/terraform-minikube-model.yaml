version: 1
family: image-drift
title: After a fallback, the next plan destroys the cluster
source: https://github.com/scott-the-programmer/terraform-provider-minikube/issues/101
cause: The base image is read back from the profile, differs from the configuration by name, and forces a new cluster.
remedy: Keep the configured name when both have one digest.
evidence: model
requires: {tools: [minikube, terraform-provider-external]}
cluster: lab
fixtures: {.: terraform/minikube-model, ./: scripts/minikube}
vars: {image: "gcr.io/k8s-minikube/kicbase:v0.0.50"}
registry:
  images:
    - {built: base, id: base, name: "gcr.io/k8s-minikube/kicbase:v0.0.50", also: ["docker.io/kicbase/stable:v0.0.50"]}
# A rebuilt image has another digest on each machine.
redact: {DIGEST: "${{ digest.base }}"}
record: {only: [GET */manifests/v0.0.50, GET */manifests/sha256:*, "* -> truncated", CONNECT gcr.io, CONNECT index.docker.io]}
timeout: 4m
env: {TF_CLI_ARGS: -no-color, TF_VAR_base_image: "${{ image }}"}
setup: ["./start ${{ image }} --download-only", "${{ tf }} init"]
faults: [file: {path: ~/.minikube/cache/kic/*.tar, damage: truncate}]
steps:
  - ${{ tf }} apply -auto-approve
  - ${{ tf }} plan -out=second.plan
  - ${{ tf }} show -json second.plan
checks:
  - empty-plan: {identify: "./digest-of ${{ value }}"}
subjects:
  by-name:
    matrix: [{tf: [tofu@1.11.5, terraform@1.15.5]}]
  by-digest:
    matrix: [{tf: tofu@1.11.5}]
    env: {TF_VAR_compare: digest}
