the Service's name for the port:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    servicemonitors.monitoring.coreos.com/web: {spec: {selector: {matchLabels: {app: web}}, endpoints: [{port: http}]}}
any namespace:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{ports: [{name: http}]}]}}}}
    podmonitors.monitoring.coreos.com/web: {spec: {namespaceSelector: {any: true}, selector: {matchLabels: {app: web}}, podMetricsEndpoints: [{port: http}]}}
a number:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    servicemonitors.monitoring.coreos.com/web: {spec: {selector: {matchLabels: {app: web}}, endpoints: [{targetPort: 9090}]}}
a spare endpoint is a doubt:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    servicemonitors.monitoring.coreos.com/web: {spec: {selector: {matchLabels: {app: web}}, endpoints: [{port: http}, {port: sidecar}]}}
a Service of another install is a doubt:
  objects:
    servicemonitors.monitoring.coreos.com/web: {spec: {selector: {matchLabels: {app: database}}, endpoints: [{port: metrics}]}}
an empty selector:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}}}}
    servicemonitors.monitoring.coreos.com/all: {spec: {selector: {}}}
    podmonitors.monitoring.coreos.com/all: {spec: {selector: {}}}
