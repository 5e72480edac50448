the Service's namespace:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{env: [{name: DATABASE, value: "web-db.shop.svc:5432"}]}]}}}}
    services/web-db: {metadata: {namespace: shop}, spec: {ports: [{port: 5432}]}}
a database of another install:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{env: [{name: DATABASE, value: "postgres.data.svc.cluster.local:5432"}]}]}}}}
a name with a variable in it:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{env: [{name: DATABASE, value: "$(RELEASE)-web-db.default.svc"}]}]}}}}
    services/web-db: {metadata: {namespace: shop}, spec: {ports: [{port: 5432}]}}
an image:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{env: [{name: IMAGE, value: "web-db:16"}]}]}}}}
    services/web-db: {metadata: {namespace: shop}, spec: {ports: [{port: 5432}]}}
any port of a headless Service:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{env: [{name: DATABASE, value: "http://web-db:8008"}]}]}}}}
    services/web-db: {metadata: {namespace: shop}, spec: {clusterIP: None, ports: [{port: 5432}]}}
another port is a doubt:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{env: [{name: DATABASE, value: "http://web-db:8008"}]}]}}}}
    services/web-db: {metadata: {namespace: shop}, spec: {ports: [{port: 5432}]}}
no such Service is a doubt:
  objects:
    deployments.apps/web: {metadata: {namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{env: [{name: CACHE_HOST, value: "web-cache"}]}]}}}}
