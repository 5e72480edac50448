the Service calls its port otherwise:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    servicemonitors.monitoring.coreos.com/web: {spec: {selector: {matchLabels: {app: web}}, endpoints: [{port: metrics}]}}
the Service lacks the label:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    services/web: {spec: {selector: {app: web}, ports: [{name: http, port: 80}]}}
    servicemonitors.monitoring.coreos.com/web: {spec: {selector: {matchLabels: {app: web}}, endpoints: [{port: http}]}}
another namespace:
  objects:
    services/web: {metadata: {labels: {app: web}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
    servicemonitors.monitoring.coreos.com/web: {spec: {namespaceSelector: {matchNames: [monitoring]}, selector: {matchLabels: {app: web}}, endpoints: [{port: http}]}}
a PodMonitor's port:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{ports: [{name: http, containerPort: 8080}]}]}}}}
    podmonitors.monitoring.coreos.com/web: {spec: {selector: {matchLabels: {app: web}}, podMetricsEndpoints: [{port: metrics}]}}
a PodMonitor's selector:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{ports: [{name: http, containerPort: 8080}]}]}}}}
    podmonitors.monitoring.coreos.com/web: {spec: {selector: {matchLabels: {app: website}}, podMetricsEndpoints: [{port: http}]}}
