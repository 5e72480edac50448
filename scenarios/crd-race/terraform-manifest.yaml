version: 1
family: crd-race
title: A CRD and its object are both a `kubernetes_manifest`
source: https://github.com/hashicorp/terraform-provider-kubernetes/issues/1367
cause: The provider needs an object's schema to plan it, and `depends_on` orders only the apply.
remedy: Apply the CRD first, with a `wait` block for Established, and plan the rest afterwards.
fixtures: {.: terraform/manifest, widgets: manifests/widgets}
env: {TF_CLI_ARGS: -no-color}
faults: [crd-delay: {}]
matrix:
  - {tf: [tofu@1.11.5, terraform@1.15.5], terraform-provider-kubernetes: 3.1.0}
setup: ["${{ tf }} init"]
checks:
  - object: {apiVersion: example.io/v1, kind: Widget, metadata: {name: first}}
subjects:
  one-plan:
    tests: plan-before-crd
    matrix:
      - {tf: [tofu@1.11.5, terraform@1.15.5], terraform-provider-kubernetes: [2.38.0, 3.1.0]}
    steps: ["${{ tf }} apply -auto-approve"]
  crd-first:
    tests: create-waits-for-crd
    steps:
      - ${{ tf }} apply -auto-approve -target=kubernetes_manifest.crd
      - ${{ tf }} apply -auto-approve
  crd-first-with-wait:
    env: {TF_VAR_wait: "true"}
    steps:
      - ${{ tf }} apply -auto-approve -target=kubernetes_manifest.crd
      - ${{ tf }} apply -auto-approve
