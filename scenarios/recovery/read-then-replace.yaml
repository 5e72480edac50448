version: 1
family: recovery
title: Another writer changes an object between a read and an update
cause: The update carries the resourceVersion that was read, so the server answers 409.
remedy: Send a patch, or read the object again and repeat the change.
matrix: [{kubectl: 1.34.3}]
setup: [kubectl create configmap settings --from-literal mode=old]
faults: [api-conflict: {resource: configmaps}]
checks:
  - object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: new}}
subjects:
  replace:
    steps:
      - sh: "kubectl get configmap settings -o yaml | sed 's/mode: old/mode: new/' | kubectl replace -f -"
  patch:
    steps: ['kubectl patch configmap settings --patch "data: {mode: new}"']
