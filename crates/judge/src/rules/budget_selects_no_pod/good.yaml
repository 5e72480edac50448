the workload's label:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    poddisruptionbudgets.policy/web: {spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}
no selector:
  objects:
    poddisruptionbudgets.policy/web: {spec: {maxUnavailable: 1}}
a spare budget is a doubt:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}}}}
    poddisruptionbudgets.policy/web: {spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}
    poddisruptionbudgets.policy/worker: {spec: {maxUnavailable: 1, selector: {matchLabels: {app: worker}}}}
    deployments.apps/other: {spec: {template: {metadata: {labels: {app: other}}}}}
