a CronJob reads a key that its Secret lacks:
  objects:
    secrets/login: {data: {password: example}}
    cronjobs.batch/report: {spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: report, image: report, env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: login, key: token}}}]}]}}}}}}
an empty tag:
  objects:
    cronjobs.batch/report: {spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: report, image: "report:"}]}}}}}}
root where it is forbidden:
  objects:
    cronjobs.batch/report: {spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never, securityContext: {runAsNonRoot: true}, containers: [{name: report, image: report, securityContext: {runAsUser: 0}}]}}}}}}
a probe's port, with no replicas:
  objects:
    deployments.apps/web: {spec: {replicas: 0, template: {metadata: {labels: {app: web}}, spec: {containers: [{image: web, readinessProbe: {httpGet: {port: http}}}]}}}}
