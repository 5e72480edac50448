version: 1
family: recovery
title: Terraform plans again after an apply that the server slowed down
inspired-by: https://github.com/kreuzwerker/terraform-provider-docker/issues/426
cause: A provider that stores something else than it was given plans the same change for ever.
remedy: None is needed for these providers.
tests: empty-plan
env: {TF_CLI_ARGS: -no-color}
setup: [tofu init]
faults: [api-error: {verb: write, resource: configmaps, do: overloaded}]
steps: [tofu apply -auto-approve, tofu plan -out=second.plan, tofu show -json second.plan]
checks: [empty-plan: {}]
subjects:
  helm-release:
    fixtures: {.: terraform/release, chart: charts/plain}
    matrix: [{tofu: 1.11.5, terraform-provider-helm: 3.1.2}]
  config-map:
    fixtures: {.: terraform/config-map}
    matrix: [{tofu: 1.11.5, terraform-provider-kubernetes: 3.1.0}]
