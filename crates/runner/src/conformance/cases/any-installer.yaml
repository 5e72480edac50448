version: 1
family: conform
title: An installer is given a folder of manifests
requires: {pods: simulated}
matrix: [{installer: own}]
timeout: 1m
files:
  plain/settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: settings
      namespace: default
  both/a-crd.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: widgets.example.io
    spec:
      group: example.io
      names: {kind: Widget, plural: widgets}
      scope: Namespaced
      versions:
        - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
  both/b-widget.yaml: |
    apiVersion: example.io/v1
    kind: Widget
    metadata:
      name: first
      namespace: default
steps: [installer install plain]
subjects:
  slow-crd:
    about: The folder has a CRD and an object of its kind, and the CRD is slow.
    tests: crd-wait
    faults: [crd-delay: {}]
    steps: [installer install both]
    checks: &widget [object: {apiVersion: example.io/v1, kind: Widget, metadata: {name: first}}]
  crd-and-object:
    about: The folder has a CRD and an object of its kind.
    tests: crd-with-object
    faults: [action: ["true"]]
    steps: [installer install both]
    checks: *widget
  refused-write:
    about: The write of the object is refused once. The installer may fail, or try again.
    tests: failed-write
    faults: [api-error: {verb: write, resource: configmaps, name: settings}]
    refusal: {}
    checks: &made [object: &settings {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}]
  refused-read:
    about: A read of the object fails once during an uninstall.
    tests: failed-read
    setup: [installer install plain]
    faults: [api-error: {verb: get, resource: configmaps, name: settings}]
    steps: [installer uninstall plain]
    rerun: true
    checks: [no-object: *settings]
  refused-delete:
    about: The delete of the object is refused once. The installer may fail, or try again.
    tests: failed-write
    setup: [installer install plain]
    faults: [api-error: {verb: delete, resource: configmaps, name: settings}]
    steps: [installer uninstall plain]
    refusal: {}
    checks: [no-object: *settings]
  lost-answer:
    about: The object is stored, and the answer is lost.
    tests: lost-answer
    faults: [api-lost-answer: {verb: write, resource: configmaps, name: settings}]
    rerun: true
    checks: *made
  sigterm:
    about: The installer gets SIGTERM just after it has written the object.
    tests: after-sigterm
    faults: [interrupt: {resource: configmaps, name: settings, do: sigterm}]
    rerun: true
    checks: *made
  sigkill:
    about: The installer gets SIGKILL just after it has written the object.
    tests: after-sigkill
    faults: [interrupt: {resource: configmaps, name: settings}]
    rerun: true
    checks: *made
  group-down:
    about: An API group that the folder does not use has no backend.
    tests: partial-discovery
    faults: [apiservice-down: {}]
    checks: *made
  leader-changed:
    about: The write of the object fails once, because etcd's leader has changed.
    tests: retry-leader-write
    faults: [api-error: {verb: write, resource: configmaps, name: settings, do: leader-changed}]
    checks: *made
  quota-conflict:
    about: The write of the object meets a conflict on a ResourceQuota once.
    tests: retry-quota
    faults: [api-error: {verb: write, resource: configmaps, name: settings, do: quota-conflict}]
    checks: *made
