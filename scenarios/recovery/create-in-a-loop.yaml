version: 1
family: recovery
title: A create is stored, its answer is a time-out, and it is tried again
inspired-by: https://github.com/ovn-kubernetes/ovn-kubernetes/pull/1420
cause: Every later try finds the object of the first, and takes that for a failure.
remedy: Apply the object, or take AlreadyExists for success.
files: {settings.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"}
matrix: [{kubectl: 1.34.3}]
faults: [api-lost-answer: {verb: create}]
subjects:
  create:
    steps: [{run: kubectl create -f settings.yaml, attempts: 3}]
  apply:
    tests: lost-answer
    steps: [{run: kubectl apply -f settings.yaml, attempts: 3}]
