version: 1
family: recovery
title: The answer to a create of Terraform's is lost
inspired-by: https://github.com/ovn-kubernetes/ovn-kubernetes/pull/1420
cause: The object exists and the state does not have it, so every later apply tries to make it again.
remedy: Import the object, and apply again.
tests: lost-create
env: {TF_CLI_ARGS: -no-color}
setup: [tofu init]
steps: [tofu apply -auto-approve]
rerun: true
subjects:
  helm-release:
    fixtures: {.: terraform/release, chart: charts/plain}
    matrix: [{tofu: 1.11.5, terraform-provider-helm: [2.17.0, 3.1.2]}]
    faults: [api-lost-answer: {verb: create, resource: secrets}]
  config-map:
    fixtures: {.: terraform/config-map}
    matrix: [{tofu: 1.11.5, terraform-provider-kubernetes: [2.38.0, 3.1.0]}]
    faults: [api-lost-answer: {verb: create, resource: configmaps}]
