version: 1
family: conditions
title: Every apply makes a finished Job again
source: https://github.com/hashicorp/terraform-provider-kubernetes/issues/2531
cause: The Job is collected once it has finished, and the provider then finds it missing.
remedy: Leave `ttl_seconds_after_finished` out.
requires:
  pods: simulated
  tools: [kubectl]
  pod-images: {"registry.example.com/migrate:1": job}
matrix: [{tofu: 1.11.5, terraform-provider-kubernetes: 3.1.0}]
env: {TF_CLI_ARGS: -no-color}
files:
  main.tf: |
    resource "kubernetes_job_v1" "migrate" {
      metadata { name = "migrate" }
      wait_for_completion = false
      spec {
        ttl_seconds_after_finished = ${{ ttl }}
        template {
          metadata {}
          spec {
            restart_policy = "Never"
            container {
              name  = "migrate"
              image = "registry.example.com/migrate:1"
            }
          }
        }
      }
    }
vars: {ttl: "null", end: condition=Complete}
faults: [setting: {ttl: "1", end: delete}]
record: {only: ["create jobs*"]}
setup: [tofu init]
steps:
  - tofu apply -auto-approve
  - kubectl wait job/migrate --for=${{ end }}
  - tofu plan -out=second.plan
  - tofu show -json second.plan
checks: [empty-plan: {}]
