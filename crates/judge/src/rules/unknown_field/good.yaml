another warning:
  objects:
    deployments.apps/web: {}
  warnings: ['spec.template.spec.containers[0].env[1]: hides previous definition of "A"']
what a Go client adds:
  objects:
    widgets.example.io/blue: {}
  warnings: ['unknown field "spec.template.metadata.creationTimestamp"', 'unknown field "status"']
