the Service's port:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    ingresses.networking.k8s.io/web: {spec: {rules: [{http: {paths: [{backend: {service: {name: web, port: {number: 80}}}}]}}]}}
an action of AWS's controller:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    ingresses.networking.k8s.io/web: {spec: {rules: [{http: {paths: [{backend: {service: {name: web-redirect, port: {name: use-annotation}}}}]}}]}}
a backend of another kind:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    httproutes.gateway.networking.k8s.io/web: {spec: {rules: [{backendRefs: [{group: example.io, kind: Bucket, name: web-files}]}]}}
a CRD with one version:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    customresourcedefinitions.apiextensions.k8s.io/widgets.example.io: {spec: {versions: [{name: v1}], conversion: {webhook: {clientConfig: {service: {name: web, namespace: system}}}}}}
a local APIService:
  objects:
    apiservices.apiregistration.k8s.io/v1.example.io: {spec: {}}
a workload that may create Services is a doubt:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    ingresses.networking.k8s.io/web: {spec: {rules: [{http: {paths: [{backend: {service: {name: web-operated, port: {number: 80}}}}]}}]}}
    roles.rbac.authorization.k8s.io/web: {rules: [{apiGroups: [''], resources: ['services'], verbs: [create]}]}
    rolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: Role, name: web}, subjects: [{kind: ServiceAccount, name: default}]}
a Service of another install is a doubt:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    ingresses.networking.k8s.io/web: {spec: {rules: [{http: {paths: [{backend: {service: {name: login, port: {number: 80}}}}]}}]}}
a target port is a doubt:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    ingresses.networking.k8s.io/web: {spec: {rules: [{http: {paths: [{backend: {service: {name: web, port: {number: 8080}}}}]}}]}}
an operator creates the Service:
  objects:
    databases.example.io/web: {}
    ingresses.networking.k8s.io/web: {spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
