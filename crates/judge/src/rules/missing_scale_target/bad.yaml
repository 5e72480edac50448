the workload is of another kind:
  objects:
    statefulsets.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    horizontalpodautoscalers.autoscaling/web: {spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
a DaemonSet:
  objects:
    daemonsets.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    horizontalpodautoscalers.autoscaling/web: {spec: {scaleTargetRef: {apiVersion: apps/v1, kind: DaemonSet, name: web}}}
a VerticalPodAutoscaler:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    verticalpodautoscalers.autoscaling.k8s.io/web: {spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: web-server}}}
a ScaledObject:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    scaledobjects.keda.sh/web: {spec: {scaleTargetRef: {name: web-worker}}}
