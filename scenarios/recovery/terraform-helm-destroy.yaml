version: 1
family: recovery
title: A read fails while Terraform destroys a `helm_release`
inspired-by: https://github.com/hashicorp/terraform-provider-helm/issues/1669
cause: Version 3.1.2 takes the error to mean that the release has gone. It reports success, and the release stays.
remedy: Run `helm status` for each release that Terraform has destroyed, and uninstall it if it is still there.
tests: destroy-removes
fixtures: {.: terraform/release, chart: charts/plain}
env: {TF_CLI_ARGS: -no-color}
matrix: [{tofu: 1.11.5, terraform-provider-helm: [2.17.0, 3.1.2]}]
setup: [tofu init, tofu apply -auto-approve]
faults: [api-error: {verb: list, resource: secrets}]
steps: [tofu destroy -auto-approve -refresh=false]
rerun: true
checks:
  - no-object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
