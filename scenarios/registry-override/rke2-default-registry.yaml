version: 1
family: registry-override
title: RKE2's `system-default-registry` has a path
source: https://github.com/rancher/rancher/issues/39104
cause: RKE2 parses the value as a registry, which has no path.
remedy: Upgrade to 1.32.13+rke2r2, 1.33.10, 1.34.6 or 1.35.3, or give the host alone and add the path with a mirror rewrite.
tests: repository-forms
reported: exposed
# A valid value starts a server, so it runs in a sealed lab and is stopped after thirty seconds.
cluster: lab
matrix: [{rke2: own}]
vars: {registry: registry.example.com}
faults: [setting: {registry: registry.example.com/docker.io}]
registry: {hosts: [registry.example.com]}
record: {only: [nothing]}
steps:
  - name: start a server for thirty seconds
    sh: timeout 30 rke2 server --system-default-registry ${{ registry }} --node-ip 192.0.2.2 --data-dir data || true
    show: registries must be valid.*
checks:
  - output: {lacks: registries must be valid RFC 3986 URI authorities}
  # A server that has got as far as its first image is alive. Any other crash fails here.
  - journal: {has: "* registry.example.com/v2/*rancher/rke2-runtime/manifests/*"}
