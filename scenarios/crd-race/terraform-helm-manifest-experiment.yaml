version: 1
family: crd-race
title: One `helm_release` needs another's CRD, with the manifest experiment on
source: https://github.com/hashicorp/terraform-provider-helm/issues/976
cause: To show a manifest in the plan, the provider runs a dry install against a cluster that lacks the CRD.
remedy: Turn the experiment off, or apply the release with the CRDs first by `-target`.
tests: plan-before-crd
fixtures: {.: terraform/two-releases, with-crd/crds: charts/crds-folder/crds, needs-crd: charts/widget}
env: {TF_CLI_ARGS: -no-color}
vars: {manifest: "false", equals: ""}
faults: [setting: {manifest: "true"}]
matrix:
  - {tofu: 1.11.5, terraform-provider-helm: [2.3.0, 2.8.0, 2.17.0]}
  - {tofu: 1.11.5, terraform-provider-helm: 3.1.2, vars.equals: "="}
files:
  with-crd/Chart.yaml: "{apiVersion: v2, name: kinds, version: 1.0.0}"
  with-crd/templates/settings.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: kinds}}"
  provider.tf: |
    provider "helm" {
      experiments ${{ equals }} { manifest = ${{ manifest }} }
    }
setup: [tofu init]
steps: [tofu apply -auto-approve]
checks:
  - object: {apiVersion: example.io/v1, kind: Widget, metadata: {name: second}}
