a misspelled value:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    services/web: {spec: {selector: {app: wbe}}}
a wrong key:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    services/web: {spec: {selector: {name: web}}}
the Pod is in another namespace:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    services/leader: {spec: {selector: {app: web, role: leader}}}
  others:
    pods/web: {metadata: {namespace: other, labels: {app: web, role: leader}}}
the workload may only read Pods:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    services/leader: {spec: {selector: {app: web, role: leader}}}
    roles.rbac.authorization.k8s.io/web: {rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}
    rolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: Role, name: web}, subjects: [{kind: ServiceAccount, name: web}]}
no workload runs as the account that may patch Pods:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    services/leader: {spec: {selector: {app: web, role: leader}}}
    roles.rbac.authorization.k8s.io/web: {rules: [{apiGroups: [''], resources: [pods], verbs: [patch]}]}
    rolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: Role, name: web}, subjects: [{kind: ServiceAccount, name: unused}]}
a Pod of another StatefulSet:
  objects:
    statefulsets.apps/db: {spec: {template: {metadata: {labels: {app: db}}}}}
    services/db-0: {spec: {selector: {app: db, statefulset.kubernetes.io/pod-name: database-0}}}
a monitor creates no Pod:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    services/web: {spec: {selector: {app: wbe}}}
    servicemonitors.monitoring.coreos.com/web: {}
the workload may write everything in another group:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    services/web: {spec: {selector: {app: wbe}}}
    roles.rbac.authorization.k8s.io/web: {rules: [{apiGroups: ['example.io'], resources: ['*'], verbs: [create]}]}
    rolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: Role, name: web}, subjects: [{kind: ServiceAccount, name: default}]}
