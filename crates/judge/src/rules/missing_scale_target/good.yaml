the workload's kind:
  objects:
    statefulsets.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    horizontalpodautoscalers.autoscaling/web: {spec: {scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: web}}}
a DaemonSet can be scaled vertically:
  objects:
    daemonsets.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    verticalpodautoscalers.autoscaling.k8s.io/web: {spec: {targetRef: {apiVersion: apps/v1, kind: DaemonSet, name: web}}}
a kind of another project:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    horizontalpodautoscalers.autoscaling/web: {spec: {scaleTargetRef: {apiVersion: apps.kruise.io/v1beta1, kind: StatefulSet, name: web}}}
a workload of another install is a doubt:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    horizontalpodautoscalers.autoscaling/web: {spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gateway}}}
