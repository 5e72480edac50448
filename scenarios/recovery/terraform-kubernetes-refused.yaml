version: 1
family: recovery
title: The kubernetes provider has one request refused
inspired-by: https://github.com/hashicorp/terraform-provider-helm/issues/1669
cause: A provider that takes an error to mean that its object has gone drops the object from the state.
remedy: None is needed. This provider fails, and the next run succeeds.
fixtures: {.: terraform/config-map}
env: {TF_CLI_ARGS: -no-color}
matrix: [{tofu: 1.11.5, terraform-provider-kubernetes: 3.1.0}]
setup: [tofu init, tofu apply -auto-approve]
rerun: true
subjects:
  refresh:
    tests: refresh-keeps-state
    faults: [api-error: {verb: get, resource: configmaps}]
    steps: [tofu apply -auto-approve]
  destroy:
    tests: destroy-removes
    faults: [api-error: {verb: delete, resource: configmaps}]
    steps: [tofu destroy -auto-approve]
    checks: [no-object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}]
