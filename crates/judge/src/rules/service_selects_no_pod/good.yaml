a workload with no Pods yet:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    services/web: {spec: {selector: {app: web}}}
a CronJob:
  objects:
    cronjobs.batch/report: {spec: {jobTemplate: {spec: {template: {metadata: {labels: {app: report}}}}}}}
    services/report: {spec: {selector: {app: report}}}
a label that the StatefulSet controller adds:
  objects:
    statefulsets.apps/db: {spec: {replicas: 0, template: {metadata: {labels: {app: db}}}}}
    services/db-0: {spec: {selector: {app: db, statefulset.kubernetes.io/pod-name: db-0}}}
no selector:
  objects:
    services/external: {spec: {}}
a Pod that has the label:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    services/leader: {spec: {selector: {app: web, role: leader}}}
  others:
    pods/web: {metadata: {labels: {app: web, role: leader}}}
the workload may patch Pods:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    services/leader: {spec: {selector: {app: web, role: leader}}}
    roles.rbac.authorization.k8s.io/web: {rules: [{apiGroups: [''], resources: [pods], verbs: [patch]}]}
    rolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: Role, name: web}, subjects: [{kind: ServiceAccount, name: web}]}
the workload has a built-in role:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    services/leader: {spec: {selector: {app: web, role: leader}}}
    clusterrolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: Group, name: "system:serviceaccounts"}]}
  others:
    clusterroles.rbac.authorization.k8s.io/edit: {aggregationRule: {clusterRoleSelectors: [{matchLabels: {to: edit}}]}}
    clusterroles.rbac.authorization.k8s.io/part: {metadata: {labels: {to: edit}}, rules: [{apiGroups: [''], resources: [pods], verbs: [patch]}]}
a custom resource:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    services/leader: {spec: {selector: {app: web, role: leader}}}
    databases.example.io/main: {}
a mutating webhook is a doubt:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    services/leader: {spec: {selector: {app: web, role: leader}}}
    mutatingwebhookconfigurations.admissionregistration.k8s.io/labels: {webhooks: [{rules: [{apiGroups: [''], resources: [pods]}]}]}
Pods of another install are a doubt:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web}}}}
    services/dns-metrics: {metadata: {namespace: kube-system}, spec: {selector: {k8s-app: kube-dns}}}
a wildcard is a doubt:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    services/leader: {spec: {selector: {app: web, role: leader}}}
    roles.rbac.authorization.k8s.io/web: {rules: [{apiGroups: ['*'], resources: ['*'], verbs: [create]}]}
    rolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: Role, name: web}, subjects: [{kind: ServiceAccount, name: default}]}
an application that is turned off is a doubt:
  objects:
    statefulsets.apps/db: {spec: {template: {metadata: {labels: {app.kubernetes.io/name: db}}}}}
    services/db: {spec: {selector: {app.kubernetes.io/name: db}}}
    services/blog: {spec: {selector: {app.kubernetes.io/name: blog}}}
a label that would have to change is a doubt:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    services/web: {spec: {selector: {app: wbe}}}
    roles.rbac.authorization.k8s.io/web: {rules: [{apiGroups: [''], resources: [pods], verbs: [patch]}]}
    rolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: Role, name: web}, subjects: [{kind: ServiceAccount, name: default}]}
