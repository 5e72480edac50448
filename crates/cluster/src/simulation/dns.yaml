# What installers look for of a cluster's DNS. Each document has the path of its collection.
- path: /api/v1/namespaces/kube-system/configmaps
  object:
    metadata: {name: coredns}
    data:
      Corefile: |
        .:53 {
            errors
            health
            ready
            kubernetes cluster.local in-addr.arpa ip6.arpa
            forward . /etc/resolv.conf
            cache 30
            reload
        }
- path: /api/v1/namespaces/kube-system/serviceaccounts
  object:
    metadata: {name: coredns}
- path: /api/v1/namespaces/kube-system/services
  object:
    metadata:
      name: kube-dns
      labels: {k8s-app: kube-dns, kubernetes.io/name: CoreDNS}
    spec:
      clusterIP: 10.96.0.10
      selector: {k8s-app: kube-dns}
      ports: [{name: dns, port: 53, protocol: UDP}, {name: dns-tcp, port: 53}]
- path: /apis/apps/v1/namespaces/kube-system/deployments
  object:
    metadata:
      name: coredns
      labels: {k8s-app: kube-dns}
    spec:
      selector: {matchLabels: {k8s-app: kube-dns}}
      template:
        metadata:
          labels: {k8s-app: kube-dns}
        spec:
          serviceAccountName: coredns
          tolerations: [{operator: Exists}]
          containers:
            # With no requests, it has no say in where other Pods go.
            - name: coredns
              image: registry.example.com/coredns/coredns:simulated
              resources: {requests: {cpu: "0", memory: "0"}}
