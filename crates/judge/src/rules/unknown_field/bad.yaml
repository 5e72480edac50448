a label is indented too little:
  objects:
    deployments.apps/web: {}
  warnings: ['unknown field "spec.template.metadata.team"']
