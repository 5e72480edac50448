the container's name for the port:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{ports: [{name: http, containerPort: 8080}]}]}}}}
    services/web: {spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}}
a number that is not declared is a doubt:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{ports: [{name: http, containerPort: 8080}]}]}}}}
    services/web: {spec: {selector: {app: web}, ports: [{port: 80, targetPort: 9000}]}}
a real Pod has gained the port:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{ports: [{name: http, containerPort: 8080}]}]}}}}
    services/web: {spec: {selector: {app: web}, ports: [{port: 80, targetPort: proxy}]}}
  others:
    pods/web-1: {metadata: {labels: {app: web}}, spec: {containers: [{ports: [{name: proxy}]}]}}
a spare port is a doubt:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{ports: [{name: http, containerPort: 8080}]}]}}}}
    services/web: {spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}, {port: 9090, targetPort: metrics}]}}
a sidecar is a doubt:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}, annotations: {linkerd.io/inject: enabled}}}}}
    services/web: {spec: {selector: {app: web}, ports: [{port: 4191, targetPort: linkerd-admin}]}}
a number in an argument:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{args: ["--listen=:9000"], ports: [{containerPort: 8080}]}]}}}}
    services/web: {spec: {selector: {app: web}, ports: [{port: 9000}]}}
a spare port of a headless Service:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{ports: [{name: http}]}]}}}}
    services/web: {spec: {clusterIP: None, selector: {app: web}, ports: [{port: 80, targetPort: http}, {port: 443, targetPort: tls}]}}
