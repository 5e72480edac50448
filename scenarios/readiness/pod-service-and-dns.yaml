version: 1
family: readiness
title: A new node runs a Pod from a registry that serves its blobs from another host
cause: Most registries redirect blobs to a store. A node needs DNS, trust and a route for that host too.
remedy: Let nodes reach the registry's blob store, and not only the registry.
fixtures: {.: manifests/web}
registry:
  images: [{name: "registry.example.com/web:1", built: web}]
faults:
  - gateway: {host: registry.example.com, do: {redirect: blobs.example.com}}
matrix:
  - {cluster: kind, kubectl: 1.33.4, kind: 0.31.0}
  - {cluster: minikube, kubectl: 1.33.4, minikube: 1.38.1}
record: {only: [create pods/web, create pods/client, create services/*]}
timeout: 3m
# Many hosts lack br_netfilter, so Services must work with it switched off.
setup:
  - &unfiltered {in: lab, sh: "sysctl --ignore net.bridge.bridge-nf-call-iptables=0"}
  - {<<: *unfiltered, in: node}
steps:
  - kubectl apply -f web.yaml
  - kubectl wait --for=condition=Ready pod --all --timeout=150s
  - name: fetch a page by the Service's name
    sh: |
      for _ in $(seq 60); do
        kubectl exec client -- timeout 2 wget -qO- http://web.default.svc.cluster.local/hostname && exit
        sleep 1
      done
      exit 1
    show: ^web$
checks:
  - output: {matches: "(?m)^web$"}
  - journal: {has: "HEAD registry.example.com/v2/web/manifests/1 -> 200"}
