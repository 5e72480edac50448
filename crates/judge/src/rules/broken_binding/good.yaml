the workload's account:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    serviceaccounts/web: {metadata: {namespace: shop}}
    clusterroles.rbac.authorization.k8s.io/web: {}
    clusterrolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: ClusterRole, name: web}, subjects: [{kind: ServiceAccount, name: web, namespace: shop}]}
a spare subject:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    serviceaccounts/web: {metadata: {namespace: shop}}
    clusterroles.rbac.authorization.k8s.io/web: {}
    clusterrolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: ClusterRole, name: web}, subjects: [{kind: ServiceAccount, name: web, namespace: shop}, {kind: ServiceAccount, name: web, namespace: default}]}
the account of Prometheus:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    serviceaccounts/web: {metadata: {namespace: shop}}
    clusterroles.rbac.authorization.k8s.io/web: {}
    clusterrolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: ClusterRole, name: web}, subjects: [{kind: ServiceAccount, name: prometheus-k8s, namespace: monitoring}]}
a role of the platform:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    serviceaccounts/web: {metadata: {namespace: shop}}
    clusterrolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: ClusterRole, name: "system:openshift:scc:anyuid"}, subjects: [{kind: ServiceAccount, name: web, namespace: shop}]}
an account that users bring:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    clusterroles.rbac.authorization.k8s.io/web: {}
    clusterrolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: ClusterRole, name: web}, subjects: [{kind: ServiceAccount, name: web, namespace: shop}]}
a binding for a component that is turned off:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    serviceaccounts/web: {metadata: {namespace: shop}}
    clusterroles.rbac.authorization.k8s.io/web: {}
    clusterrolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: ClusterRole, name: web}, subjects: [{kind: ServiceAccount, name: web, namespace: shop}]}
    clusterrolebindings.rbac.authorization.k8s.io/web-worker: {roleRef: {kind: ClusterRole, name: web}, subjects: [{kind: ServiceAccount, name: web-worker, namespace: shop}]}
a role that is turned off is a doubt:
  objects:
    deployments.apps/web: {}
    rolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: Role, name: web}, subjects: [{kind: ServiceAccount, name: default}]}
