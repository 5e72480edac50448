a wrong label:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    poddisruptionbudgets.policy/web: {spec: {maxUnavailable: 1, selector: {matchLabels: {app: website}}}}
