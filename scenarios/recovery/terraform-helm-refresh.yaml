version: 1
family: recovery
title: A read fails while Terraform refreshes a `helm_release`
source: https://github.com/hashicorp/terraform-provider-helm/issues/1669
cause: Version 3.1.2 takes the error to mean that the release has gone, drops it from the state, and then cannot make it again.
remedy: Import the release again, or set `upgrade_install = true`.
tests: refresh-keeps-state
fixtures: {.: terraform/release, chart: charts/plain}
env: {TF_CLI_ARGS: -no-color}
matrix: [{tofu: 1.11.5, terraform-provider-helm: [2.17.0, 3.1.2]}]
setup: [tofu init, tofu apply -auto-approve]
faults: [api-error: {verb: list, resource: secrets}]
steps: [tofu apply -auto-approve]
rerun: true
