kept on purpose:
  phase: uninstall
  objects:
    secrets/password: {metadata: {annotations: {helm.sh/resource-policy: keep}}}
    persistentvolumeclaims/data: {}
    jobs.batch/migrate: {spec: {ttlSecondsAfterFinished: 60}}
still being deleted:
  phase: uninstall
  objects:
    configmaps/owned: {metadata: {ownerReferences: [{name: web}]}}
    persistentvolumeclaims/data: {metadata: {deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [kubernetes.io/pvc-protection]}}
