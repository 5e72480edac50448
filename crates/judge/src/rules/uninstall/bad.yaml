one of each, worst first:
  phase: uninstall
  objects:
    configmaps/settings: {}
    configmaps/hook: {metadata: {annotations: {helm.sh/hook: pre-install}}}
    clusterroles.rbac.authorization.k8s.io/reader: {}
    widgets.example.io/blue: {metadata: {deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [example.io/cleanup]}}
    validatingwebhookconfigurations.admissionregistration.k8s.io/guard: {}
