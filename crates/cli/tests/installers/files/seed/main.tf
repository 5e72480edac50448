# The Job is collected as it ends, so every plan wants to make it again.

resource "kubernetes_job_v1" "seed" {
  metadata {
    name = "seed"
  }
  spec {
    ttl_seconds_after_finished = 0
    template {
      metadata {}
      spec {
        restart_policy = "Never"
        container {
          name  = "seed"
          image = "registry.example.io/seed:1"
        }
      }
    }
  }
}
