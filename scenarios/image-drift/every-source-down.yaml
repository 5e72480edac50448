version: 1
family: image-drift
title: Every source of the base image is down
source: https://github.com/kubernetes/minikube/issues/10164
cause: minikube logs the failure, then that it has downloaded everything, and carries on.
remedy: Do not trust the exit status of `--download-only`. Look for the tarball in the cache.
tests: failed-download
refusal: {}
cluster: lab
matrix: [{minikube: 1.38.1}]
fixtures: {.: scripts/minikube}
registry:
  images: ["gcr.io/k8s-minikube/kicbase:v0.0.50", "docker.io/kicbase/stable:v0.0.50"]
faults: [gateway: {do: refuse}]
record: {only: [GET */manifests/v0.0.50, CONNECT gcr.io, CONNECT index.docker.io, CONNECT github.com]}
steps:
  - run: ./start gcr.io/k8s-minikube/kicbase:v0.0.50 --download-only --alsologtostderr
    show: "(Error downloading kic artifacts|Successfully downloaded all kic artifacts|Download complete)"
checks:
  - file: {path: ~/.minikube/cache/kic/amd64/kicbase_v0.0.50.tar}
