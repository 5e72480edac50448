the autoscaler alone:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    horizontalpodautoscalers.autoscaling/web: {spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
a vertical autoscaler:
  objects:
    deployments.apps/web: {spec: {replicas: 1, template: {metadata: {labels: {app: web}}}}}
    verticalpodautoscalers.autoscaling.k8s.io/web: {spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
