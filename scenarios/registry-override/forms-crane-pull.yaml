version: 1
family: registry-override
title: The same values go in front of an image name for crane
inspired-by: https://github.com/rancher/rancher/issues/39104
cause: As a prefix, a path is just the start of the repository. A scheme or a doubled slash is not.
remedy: Strip the scheme and the last slash before joining.
cluster: none
matrix: [{crane: 0.21.6}]
registry: {images: ["${{ place }}/library/app:1"]}
steps: ["crane pull ${{ registry }}/library/app:1 app.tar"]
checks: [file: {path: app.tar}]
# `place` is where the content is: where a reader would expect `registry` to lead.
vars: {registry: "registry.example.com", place: registry.example.com}
subjects:
  host-port:
    tests: registry-port
    faults: [setting: {registry: "registry.example.com:5000", place: "registry.example.com:5000"}]
  host-path:
    tests: repository-path
    faults: [setting: {registry: "registry.example.com/docker.io", place: "registry.example.com/docker.io"}]
  host-path-slash:
    faults: [setting: {registry: "registry.example.com/docker.io/", place: "registry.example.com/docker.io"}]
  scheme:
    faults: [setting: {registry: "https://registry.example.com", place: "registry.example.com"}]
