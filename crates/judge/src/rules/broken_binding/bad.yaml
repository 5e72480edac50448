the subject is in another namespace:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    serviceaccounts/web: {metadata: {namespace: shop}}
    clusterroles.rbac.authorization.k8s.io/web: {}
    clusterrolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: ClusterRole, name: web}, subjects: [{kind: ServiceAccount, name: web, namespace: default}]}
the subject has another name:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    serviceaccounts/web: {metadata: {namespace: shop}}
    clusterroles.rbac.authorization.k8s.io/web: {}
    clusterrolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: ClusterRole, name: web}, subjects: [{kind: ServiceAccount, name: web-server, namespace: shop}]}
the role has another name:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    serviceaccounts/web: {metadata: {namespace: shop}}
    clusterroles.rbac.authorization.k8s.io/web: {}
    clusterrolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: ClusterRole, name: web-reader}, subjects: [{kind: ServiceAccount, name: web, namespace: shop}]}
the role is of the other kind:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    serviceaccounts/web: {metadata: {namespace: shop}}
    roles.rbac.authorization.k8s.io/reader: {metadata: {namespace: shop}}
    clusterrolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: ClusterRole, name: reader}, subjects: [{kind: ServiceAccount, name: web, namespace: shop}]}
