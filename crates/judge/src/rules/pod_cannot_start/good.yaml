the Secret's key:
  objects:
    secrets/login: {data: {password: example}}
    cronjobs.batch/report: {spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: report, image: report, env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: login, key: password}}}]}]}}}}}}
the workload may update the Secret:
  objects:
    secrets/login: {data: {password: example}}
    cronjobs.batch/report: {spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: report, image: report, env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: login, key: token}}}]}]}}}}}}
    roles.rbac.authorization.k8s.io/web: {rules: [{apiGroups: [''], resources: ['secrets'], verbs: [update]}]}
    rolebindings.rbac.authorization.k8s.io/web: {roleRef: {kind: Role, name: web}, subjects: [{kind: ServiceAccount, name: default}]}
a kubelet judges the Pods that are created:
  objects:
    deployments.apps/web: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{image: "web:"}]}}}}
a Certificate supplies the Secret:
  objects:
    cronjobs.batch/report: {spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: report, image: report, env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: login, key: token}}}]}]}}}}}}
    certificates.cert-manager.io/login: {}
a missing Secret is a doubt:
  objects:
    cronjobs.batch/report: {spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: report, image: report, env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: login, key: token}}}]}]}}}}}}
a claim template replaces its volume:
  objects:
    statefulsets.apps/db: {spec: {replicas: 0, volumeClaimTemplates: [{metadata: {name: data}}], template: {spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], containers: [{image: db}]}}}}
