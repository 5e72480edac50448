version: 1
family: recovery
title: The answer to a create of Terraform's is lost
cause: The object exists and the state does not have it, so every later apply tries to make it again.
remedy: Import the object, or remove it and apply again.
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
    files:
      main.tf: |
        resource "kubernetes_config_map_v1" "settings" {
          metadata { name = "settings" }
        }
    matrix: [{tofu: 1.11.5, terraform-provider-kubernetes: [2.38.0, 3.1.0]}]
    faults: [api-lost-answer: {verb: create, resource: configmaps}]
