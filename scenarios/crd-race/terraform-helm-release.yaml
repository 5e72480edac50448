version: 1
family: crd-race
title: A `helm_release` installs a chart that brings its own CRD
inspired-by: https://github.com/kubernetes-sigs/kind/issues/762
cause: The provider is built on Helm 3, so it waits for crds/ and cannot map a CRD in templates/.
remedy: "Keep CRDs in the chart's crds/ directory. If a release has it in templates/ already, first release it with `helm.sh/resource-policy: keep`, or the upgrade deletes the CRD and its objects."
fixtures: {.: terraform/release}
env: {TF_CLI_ARGS: -no-color}
faults: [crd-delay: {}]
matrix:
  - {tf: [tofu@1.11.5, terraform@1.15.5], terraform-provider-helm: [2.17.0, 3.1.2]}
setup: ["${{ tf }} init"]
steps: ["${{ tf }} apply -auto-approve"]
checks:
  - object: {apiVersion: example.io/v1, kind: Widget, metadata: {name: first}}
subjects:
  crds-folder:
    tests: create-waits-for-crd
    fixtures: {chart: charts/crds-folder}
  crd-in-templates:
    matrix: [{tf: [tofu@1.11.5, terraform@1.15.5], terraform-provider-helm: 3.1.2}]
    fixtures: {chart: charts/crd-template}
