the container calls its port otherwise:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{ports: [{name: http, containerPort: 8080}]}]}}}}
    services/web: {spec: {selector: {app: web}, ports: [{port: 80, targetPort: web}]}}
another protocol:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{ports: [{name: http, containerPort: 8080}]}]}}}}
    services/web: {spec: {selector: {app: web}, ports: [{port: 80, targetPort: http, protocol: UDP}]}}
