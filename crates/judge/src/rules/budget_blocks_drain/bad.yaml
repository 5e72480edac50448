the only Pod must stay:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    poddisruptionbudgets.policy/web: {spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
a percentage is rounded up:
  objects:
    deployments.apps/web: {spec: {replicas: 3, template: {metadata: {labels: {app: web}}}}}
    poddisruptionbudgets.policy/web: {spec: {minAvailable: 70%, selector: {matchLabels: {app: web}}}}
none may be unavailable:
  objects:
    deployments.apps/web: {spec: {replicas: 3, template: {metadata: {labels: {app: web}}}}}
    poddisruptionbudgets.policy/web: {spec: {maxUnavailable: 0, selector: {matchLabels: {app: web}}}}
