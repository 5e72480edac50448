an Ingress with the wrong port:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    ingresses.networking.k8s.io/web: {spec: {rules: [{http: {paths: [{backend: {service: {name: web, port: {number: 443}}}}]}}]}}
an Ingress with the wrong Service:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    ingresses.networking.k8s.io/web: {spec: {rules: [{http: {paths: [{backend: {service: {name: web-server, port: {name: http}}}}]}}]}}
an Ingress of an old server:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    ingresses.extensions/web: {spec: {backend: {serviceName: web, servicePort: https}}}
an HTTPRoute with the Pod's port:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    httproutes.gateway.networking.k8s.io/web: {spec: {rules: [{backendRefs: [{name: web, port: 8080}]}]}}
an OpenShift route:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    routes.route.openshift.io/web: {spec: {to: {kind: Service, name: web}, port: {targetPort: https}}}
a webhook with the default port:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    validatingwebhookconfigurations.admissionregistration.k8s.io/web: {webhooks: [{clientConfig: {service: {name: web, namespace: default}}}]}
a conversion webhook in another namespace:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    customresourcedefinitions.apiextensions.k8s.io/widgets.example.io: {spec: {versions: [{name: v1}, {name: v2}], conversion: {webhook: {clientConfig: {service: {name: web, namespace: system}}}}}}
an APIService:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    apiservices.apiregistration.k8s.io/v1.example.io: {spec: {service: {name: web-api, namespace: default}}}
the chart's name in place of the release's:
  objects:
    services/shop-ci-web: {spec: {ports: [{port: 80}]}}
    ingresses.networking.k8s.io/web: {spec: {defaultBackend: {service: {name: shop-web, port: {number: 80}}}}}
