version: 1
family: registry-override
title: An image is pulled from a proxy project without its prefix
inspired-by: https://github.com/rancher/rancher/issues/39104
cause: A Harbor proxy project serves Docker Hub below its own name. For any other name it answers 401, which looks like a bad login.
remedy: Put the project's name in front of the repository, or have a mirror rule add it.
# The 401 comes from the gateway's Harbor profile, and not from Harbor.
evidence: model
cluster: none
vars: {registry: registry.example.com/docker.io}
faults: [setting: {registry: registry.example.com}]
fixtures: {chart: charts/plain}
registry:
  hosts: [{name: registry.example.com, harbor: [docker.io]}]
  images: ["registry.example.com/docker.io/rancher/installer:1"]
  charts: [{name: "registry.example.com/docker.io/charts/plain:1.0.0", from: chart}]
record: {only: ["* */manifests/1*"]}
subjects:
  crane:
    matrix: [{crane: 0.21.6}]
    steps: ["crane pull ${{ registry }}/rancher/installer:1 installer.tar"]
  helm:
    matrix: [{helm: [3.19.0, 4.2.0]}]
    steps: ["helm pull oci://${{ registry }}/charts/plain --version 1.0.0"]
  docker:
    cluster: lab
    requires: {packages: [docker.io]}
    steps: ["docker pull ${{ registry }}/rancher/installer:1"]
