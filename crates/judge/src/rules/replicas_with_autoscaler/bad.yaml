both are set:
  objects:
    deployments.apps/web: {spec: {replicas: 1, template: {metadata: {labels: {app: web}}}}}
    horizontalpodautoscalers.autoscaling/web: {spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
