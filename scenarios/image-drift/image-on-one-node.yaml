version: 1
family: image-drift
title: A node is drained while the registry is down
cause: Each node has its own image store. A Pod that has run for months cannot start on a node that never pulled its image.
remedy: Pull the image on every node ahead of time, with a DaemonSet, or use a mirror.
cluster: kind
requires: {nodes: 2}
matrix: [{kubectl: 1.33.4}]
registry:
  images: [{name: "registry.example.com/web:1", built: web}]
files:
  pre-pull.yaml: |
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: pre-pull}
    spec:
      selector: {matchLabels: {app: pre-pull}}
      template:
        metadata: {labels: {app: pre-pull}}
        spec: {containers: [{name: web, image: "registry.example.com/web:1"}]}
setup:
  - kubectl cordon kind-control-plane
  - kubectl create deployment web --image registry.example.com/web:1
  - kubectl rollout status deployment/web
  - kubectl uncordon kind-control-plane
faults:
  - gateway: {host: registry.example.com, do: {status: 503}}
# The kubelet pulls at a time of its own, so its requests belong to no step.
record: {only: [create pods/*/eviction]}
steps:
  - kubectl drain kind-worker --pod-selector app=web
  - name: wait until the new Pod runs, or cannot pull its image
    sh: until kubectl get pods --selector app=web | grep -oE 'Running|ImagePull'; do sleep 1; done
    show: .+
checks:
  - output: {has: Running}
redact: {POD: "web-[a-z0-9]+-[a-z0-9]{5}"}
subjects:
  one-node: {}
  pre-pulled:
    about: No node asks the registry, so the fault never fires.
    setup:
      - kubectl apply -f pre-pull.yaml
      - kubectl rollout status daemonset/pre-pull
      - name: one Pod reaches those of both nodes
        sh: |
          for address in $(kubectl get pods --selector app=pre-pull -o jsonpath='{.items[*].status.podIP}'); do
            kubectl exec deployment/web -- timeout 20 wget -qO- "http://$address/hostname" || exit 1
          done
