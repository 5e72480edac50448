one Pod may go:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    poddisruptionbudgets.policy/web: {spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}
an autoscaler keeps enough Pods:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    horizontalpodautoscalers.autoscaling/web: {spec: {minReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
    poddisruptionbudgets.policy/web: {spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
no replicas:
  objects:
    deployments.apps/web: {spec: {replicas: 0, template: {metadata: {labels: {app: web}}}}}
    poddisruptionbudgets.policy/web: {spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
a DaemonSet:
  objects:
    daemonsets.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    poddisruptionbudgets.policy/web: {spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
