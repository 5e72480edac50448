the namespace is written out:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{env: [{name: DATABASE, value: "web-db.default.svc:5432"}]}]}}}}
    services/web-db: {metadata: {namespace: shop}, spec: {ports: [{port: 5432}]}}
in an argument:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{args: ["--db=postgres://me@web-db-0.web-db.default.svc.cluster.local/shop"]}]}}}}
    services/web-db: {metadata: {namespace: shop}, spec: {ports: [{port: 5432}]}}
in a ConfigMap of variables:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{envFrom: [{configMapRef: {name: web}}]}]}}}}
    configmaps/web: {metadata: {namespace: shop}, data: {DATABASE: web-db.default.svc}}
    services/web-db: {metadata: {namespace: shop}, spec: {ports: [{port: 5432}]}}
