version: 1
family: readiness
title: The registry is unavailable when a node first pulls an image
cause: containerd gives up on a 503, and the Pod is in ErrImagePull until the kubelet tries again, ten seconds later.
remedy: Wait for the Pod to be Ready. Do not treat ErrImagePull as final.
cluster: kind
matrix: [{kubectl: 1.33.4}]
registry:
  images: [{name: "registry.example.com/web:1", built: web}]
faults:
  - gateway: {path: "*/manifests/*", times: 1, do: {status: 503}}
# The kubelet pulls at a time of its own, so its requests belong to no step.
record: {only: [create pods/web]}
steps:
  - kubectl run web --image registry.example.com/web:1
  - kubectl wait pod/web --for=condition=Ready --timeout=90s
  - run: kubectl exec web -- sh -c 'echo "hello from $(hostname)" | tr a-z A-Z'
    show: HELLO.*
checks:
  - output: {has: HELLO FROM WEB}
  - journal: {has: "HEAD registry.example.com/v2/web/manifests/1 -> 200"}
